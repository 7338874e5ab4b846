package dev.txcache.failover.internal.web;

import dev.txcache.failover.internal.json.ArgumentJson;
import dev.txcache.failover.internal.protocol.Digests;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.annotation.Annotation;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.Principal;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TimeZone;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.http.HttpEntity;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.ui.Model;
import org.springframework.validation.Errors;
import org.springframework.web.bind.annotation.MatrixVariable;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RequestPart;
import org.springframework.web.bind.support.SessionStatus;
import org.springframework.web.multipart.MultipartFile;
import org.springframework.web.multipart.MultipartRequest;
import org.springframework.web.util.UriComponentsBuilder;
import org.springframework.web.util.WebUtils;

/** What a retry of an HTTP request must repeat. Stored fingerprints depend on every byte. */
final class Payload {
  /** These say nothing that the request's own parts do not. */
  private static final List<Class<?>> FRAMEWORK_TYPES =
      List.of(
          Errors.class,
          HttpEntity.class,
          HttpMethod.class,
          Locale.class,
          Map.class,
          HttpHeaders.class,
          Model.class,
          Principal.class,
          SessionStatus.class,
          TimeZone.class,
          UriComponentsBuilder.class,
          ZoneId.class);

  private static final List<Class<? extends Annotation>> FROM_THE_REQUESTS_PARTS =
      List.of(
          MatrixVariable.class,
          ModelAttribute.class,
          PathVariable.class,
          RequestBody.class,
          RequestParam.class,
          RequestPart.class);

  /** A client or a proxy may set these anew for each attempt. */
  private static final Set<String> PER_ATTEMPT_HEADERS =
      Set.of(
          "authorization",
          "date",
          "idempotency-key",
          "traceparent",
          "tracestate",
          "x-correlation-id",
          "x-forwarded-for",
          "x-request-id");

  private Payload() {}

  /** Without a user, whatever else might tell callers apart must be the same too. */
  static String of(
      HttpServletRequest request,
      String bodyDigest,
      MethodParameter[] parameters,
      Object[] arguments,
      boolean hasUser)
      throws IOException {
    MultipartRequest multipart = WebUtils.getNativeRequest(request, MultipartRequest.class);
    List<@Nullable Object> parts = new ArrayList<>();
    parts.add(request.getRequestURI().substring(request.getContextPath().length()));
    parts.add(request.getParameterMap());
    parts.add(bodyDigest);
    parts.add(multipart == null ? Map.of() : filesOf(multipart));
    for (int i = 0; i < parameters.length; i++) {
      if (isCompared(parameters[i], hasUser, multipart != null)) {
        parts.add(arguments[i]);
      }
    }
    if (!hasUser) {
      parts.addAll(
          Arrays.asList(
              request.getHeader(HttpHeaders.AUTHORIZATION),
              request.getHeader("X-API-Key"),
              request.getRequestedSessionId()));
    }
    return ArgumentJson.write(parts);
  }

  private static boolean isCompared(
      MethodParameter parameter, boolean hasUser, boolean isMultipart) {
    if (Handler.isServletObject(parameter)
        || FRAMEWORK_TYPES.stream()
            .anyMatch(type -> type.isAssignableFrom(parameter.getParameterType()))
        || FROM_THE_REQUESTS_PARTS.stream().anyMatch(parameter::hasParameterAnnotation)) {
      return false;
    }
    String header = Handler.headerOf(parameter);
    if (header != null) {
      return !PER_ATTEMPT_HEADERS.contains(header.toLowerCase(Locale.ROOT));
    }
    // A form's object needs no annotation, and may hold files.
    return !hasUser && (parameter.hasParameterAnnotations() || !isMultipart);
  }

  private static Map<String, List<String>> filesOf(MultipartRequest request) throws IOException {
    Map<String, List<String>> files = new TreeMap<>();
    for (List<MultipartFile> named : request.getMultiFileMap().values()) {
      for (MultipartFile file : named) {
        MessageDigest digest = Digests.sha256();
        try (InputStream content = file.getInputStream()) {
          content.transferTo(new DigestOutputStream(OutputStream.nullOutputStream(), digest));
        }
        files
            .computeIfAbsent(file.getName(), name -> new ArrayList<>())
            .add(Digests.toText(digest.digest()) + file.getOriginalFilename());
      }
    }
    return files;
  }
}
