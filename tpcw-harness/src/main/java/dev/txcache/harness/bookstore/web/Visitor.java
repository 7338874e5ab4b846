package dev.txcache.harness.bookstore.web;

import jakarta.servlet.http.HttpSession;
import java.io.Serializable;

/** What the store remembers of one person's visit. */
final class Visitor implements Serializable {
  private static final long serialVersionUID = 1;

  /** Zero until they have one. */
  volatile int cart;

  /** Zero until they have checked out. */
  volatile int customer;

  static Visitor of(HttpSession session) {
    if (session.getAttribute("visitor") instanceof Visitor known) {
      return known;
    }
    Visitor visitor = new Visitor();
    session.setAttribute("visitor", visitor);
    return visitor;
  }
}
