package dev.txcache.failover.internal.web;

import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.web.util.ContentCachingResponseWrapper;

/**
 * Lets a handler set the status and headers, but sends nothing, since its work may yet roll back.
 */
final class HeldResponse extends ContentCachingResponseWrapper {
  private @Nullable String error;

  HeldResponse(HttpServletResponse response) {
    super(response);
  }

  Reply toReply(Map<String, List<String>> headers) {
    if (getContentSize() > Reply.MAX_BODY_BYTES) {
      throw new IllegalStateException(
          "The reply of an @ExactlyOnce handler can have %s bytes, not %s. Return a link to the data instead."
              .formatted(Reply.MAX_BODY_BYTES, getContentSize()));
    }
    return new Reply(Reply.FORMAT, getStatus(), headers, error, getContentAsByteArray());
  }

  @Override
  public void sendError(int status) {
    sendError(status, null);
  }

  @Override
  public void sendError(int status, @Nullable String message) {
    setStatus(status);
    error = message == null ? "" : message;
  }

  @Override
  public void sendRedirect(String location) {
    sendRedirect(location, SC_FOUND, true);
  }

  // Servlet 6.1 has these three, which would otherwise reach the client.

  public void sendRedirect(String location, int status) {
    sendRedirect(location, status, true);
  }

  public void sendRedirect(String location, boolean clearsBuffer) {
    sendRedirect(location, SC_FOUND, clearsBuffer);
  }

  public void sendRedirect(String location, int status, boolean clearsBuffer) {
    if (clearsBuffer) {
      resetBuffer();
    }
    setStatus(status);
    setHeader(HttpHeaders.LOCATION, location);
  }
}
