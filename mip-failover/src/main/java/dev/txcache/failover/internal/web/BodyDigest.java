package dev.txcache.failover.internal.web;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.txcache.failover.internal.protocol.Digests;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Type;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpInputMessage;
import org.springframework.http.MediaType;
import org.springframework.http.converter.HttpMessageConverter;
import org.springframework.web.bind.annotation.RequestPart;
import org.springframework.web.servlet.mvc.method.annotation.RequestBodyAdviceAdapter;

/**
 * Digests a request's body as Spring reads it. The object that it becomes would not do, since that
 * can have defaults, such as the time, that differ on a retry.
 */
final class BodyDigest extends RequestBodyAdviceAdapter {
  /** A client that writes its JSON anew for a retry may order and space it otherwise. */
  private static final ObjectMapper CANONICAL =
      JsonMapper.builder()
          .enable(
              DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS,
              DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
          .build();

  @Override
  public boolean supports(
      MethodParameter parameter, Type type, Class<? extends HttpMessageConverter<?>> converter) {
    return !parameter.hasParameterAnnotation(RequestPart.class) && Exchange.current() != null;
  }

  @Override
  public HttpInputMessage beforeBodyRead(
      HttpInputMessage message,
      MethodParameter parameter,
      Type type,
      Class<? extends HttpMessageConverter<?>> converter)
      throws IOException {
    byte[] body = message.getBody().readAllBytes();
    requireNonNull(Exchange.current())
        .onBodyRead(
            Digests.toText(
                Digests.sha256().digest(canonical(body, message.getHeaders().getContentType()))));
    return new HttpInputMessage() {
      @Override
      public InputStream getBody() {
        return new ByteArrayInputStream(body);
      }

      @Override
      public HttpHeaders getHeaders() {
        return message.getHeaders();
      }
    };
  }

  private static byte[] canonical(byte[] body, @Nullable MediaType type) {
    try {
      return type != null && type.getSubtype().endsWith("json")
          ? CANONICAL.writeValueAsBytes(CANONICAL.readValue(body, Object.class))
          : body;
    } catch (IOException e) {
      // Whether the handler can take it is for Spring to say.
      return body;
    }
  }
}
