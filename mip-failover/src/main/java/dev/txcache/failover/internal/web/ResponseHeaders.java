package dev.txcache.failover.internal.web;

import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.http.HttpHeaders;

/** A response's headers as filters have left them, before a handler runs. */
final class ResponseHeaders {
  private final HttpServletResponse response;
  private final Map<String, List<String>> before;

  ResponseHeaders(HttpServletResponse response) {
    this.response = response;
    this.before = current();
  }

  private Map<String, List<String>> current() {
    Map<String, List<String>> headers = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    response
        .getHeaderNames()
        .forEach(name -> headers.put(name, List.copyOf(response.getHeaders(name))));
    if (response.getContentType() != null) {
      headers.put(HttpHeaders.CONTENT_TYPE, List.of(response.getContentType()));
    }
    headers.remove(HttpHeaders.CONTENT_LENGTH);
    return headers;
  }

  /** Returns the headers that have changed since. Of the cookies, it has only the new ones. */
  Map<String, List<String>> changes() {
    Map<String, List<String>> changes = current();
    changes.entrySet().removeIf(header -> header.getValue().equals(before.get(header.getKey())));
    List<String> oldCookies = before.getOrDefault(HttpHeaders.SET_COOKIE, List.of());
    changes.computeIfPresent(
        HttpHeaders.SET_COOKIE,
        (name, cookies) ->
            cookies.stream().filter(cookie -> !oldCookies.contains(cookie)).toList());
    return changes;
  }

  /** Undoes all that has been done to the response since, and then makes these changes. */
  void resetTo(Map<String, List<String>> changes) {
    response.reset();
    before.forEach((name, values) -> put(name, values, false));
    changes.forEach(
        (name, values) -> put(name, values, name.equalsIgnoreCase(HttpHeaders.SET_COOKIE)));
  }

  private void put(String name, List<String> values, boolean adds) {
    for (int i = 0; i < values.size(); i++) {
      if (i > 0 || adds) {
        response.addHeader(name, values.get(i));
      } else {
        response.setHeader(name, values.get(i));
      }
    }
  }
}
