package dev.txcache.compatibility.library;

import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Pages {
  private final Shelf shelf;

  Pages(Shelf shelf) {
    this.shelf = shelf;
  }

  @GetMapping("/authors/{id}")
  String name(@PathVariable int id) {
    return shelf.roughName(id);
  }

  @PostMapping("/authors/{id}/{name}")
  void rename(@PathVariable int id, @PathVariable String name, HttpServletResponse response)
      throws IOException {
    response.addCookie(new Cookie("own", "kept"));
    shelf.rename(id, "passing");
    shelf.rename(id, name);
    response.sendRedirect("/authors/" + id);
  }
}
