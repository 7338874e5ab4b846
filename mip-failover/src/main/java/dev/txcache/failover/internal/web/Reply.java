package dev.txcache.failover.internal.web;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import dev.txcache.failover.internal.json.RawJson;
import dev.txcache.failover.internal.json.ResultJson;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An HTTP response, as it is stored for every retry.
 *
 * @param headers those that the handler has set, as opposed to filters
 * @param error the message for the container's error page, which then takes the body's place
 */
@JsonPropertyOrder("txcache.reply")
@SuppressWarnings(
    "ArrayRecordComponent") // It is never compared, and Jackson stores bytes as Base64.
record Reply(
    @JsonProperty("txcache.reply") int format,
    int status,
    Map<String, List<String>> headers,
    @Nullable String error,
    byte[] body) {
  static final int FORMAT = 1;

  /** As Base64, this leaves room for headers in a stored result. */
  static final int MAX_BODY_BYTES = 180 * 1024;

  private static final String START = "{\"txcache.reply\":" + FORMAT + ",";

  /** A result from before replies were stored is the handler's value. */
  static boolean isReply(RawJson stored) {
    return stored.text().startsWith(START);
  }

  static Reply read(RawJson stored) {
    return (Reply) requireNonNull(ResultJson.readBack(stored.text(), Reply.class));
  }

  RawJson write() {
    return new RawJson(ResultJson.write(this, Reply.class));
  }

  void sendBody(HttpServletResponse response) throws IOException {
    if (error != null) {
      response.sendError(status, error.isEmpty() ? null : error);
      return;
    }
    response.setStatus(status);
    if (body.length > 0) {
      response.setContentLength(body.length);
      response.getOutputStream().write(body);
    }
  }
}
