package dev.txcache.harness.bookstore;

import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.ResponseStatus;

/** A request that the store turns down. Its message is for the customer. */
@ResponseStatus(HttpStatus.BAD_REQUEST)
public final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  public Refusal(String message) {
    super(message);
  }

  /** Returns the text, if it is filled in and fits its column. */
  static String unlessFits(String name, @Nullable String text, int longest) {
    if (text == null || text.isBlank() || text.length() > longest || text.indexOf(0) >= 0) {
      throw new Refusal("The %s must have from 1 to %d characters.".formatted(name, longest));
    }
    return text;
  }
}
