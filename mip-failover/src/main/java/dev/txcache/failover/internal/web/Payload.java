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
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanUtils;
import org.springframework.core.MethodParameter;
import org.springframework.http.HttpEntity;
import org.springframework.http.HttpHeaders;
import org.springframework.ui.Model;
import org.springframework.validation.Errors;
import org.springframework.web.bind.annotation.CookieValue;
import org.springframework.web.bind.annotation.RequestAttribute;
import org.springframework.web.bind.annotation.SessionAttribute;
import org.springframework.web.multipart.MultipartFile;
import org.springframework.web.multipart.MultipartRequest;
import org.springframework.web.util.UriComponentsBuilder;
import org.springframework.web.util.WebUtils;

/** What a retry of an HTTP request must repeat. Stored fingerprints depend on every byte. */
final class Payload {
  private static final List<Class<? extends Annotation>> MAY_TELL_THE_CALLER =
      List.of(CookieValue.class, RequestAttribute.class, SessionAttribute.class);

  private static final List<Class<?>> FRAMEWORK_TYPES =
      List.of(
          Errors.class,
          Model.class,
          MultipartFile.class,
          Principal.class,
          UriComponentsBuilder.class);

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

  static String of(
      HttpServletRequest request,
      String bodyDigest,
      List<@Nullable Object> arguments,
      Caller caller,
      String tenant)
      throws IOException {
    MultipartRequest multipart = WebUtils.getNativeRequest(request, MultipartRequest.class);
    List<@Nullable Object> parts = new ArrayList<>();
    parts.add(request.getRequestURI().substring(request.getContextPath().length()));
    parts.add(request.getParameterMap());
    parts.add(bodyDigest);
    parts.add(multipart == null ? Map.of() : filesOf(multipart));
    parts.addAll(arguments);
    parts.add(caller.marks());
    parts.add(tenant);
    return ArgumentJson.write(parts);
  }

  /** Returns the arguments that do not come from the request's path, parameters or body. */
  static List<@Nullable Object> compared(
      Mvc mvc, MethodParameter[] parameters, Object[] arguments, boolean hasUser) {
    List<@Nullable Object> compared = new ArrayList<>();
    for (MethodParameter parameter : parameters) {
      String header = Handler.headerOf(parameter);
      Class<?> type = parameter.nestedIfOptional().getNestedParameterType();
      boolean isCompared;
      if (header != null) {
        isCompared =
            !Map.class.isAssignableFrom(type)
                && type != HttpHeaders.class
                && !PER_ATTEMPT_HEADERS.contains(header.toLowerCase(Locale.ROOT));
      } else {
        // An object that stands for a known user may well be what the request changes.
        isCompared =
            (!hasUser || type.isRecord() || BeanUtils.isSimpleValueType(type))
                && (MAY_TELL_THE_CALLER.stream().anyMatch(parameter::hasParameterAnnotation)
                    || mvc.hasOwnResolver(parameter));
      }
      if (isCompared) {
        compared.add(arguments[parameter.getParameterIndex()]);
      }
    }
    return compared;
  }

  /**
   * Returns the application's own objects among the arguments, which a second run must get
   * unchanged.
   */
  static List<@Nullable Object> changeable(Object[] arguments) {
    List<@Nullable Object> changeable = new ArrayList<>();
    for (Object argument : arguments) {
      Class<?> type = argument == null ? Object.class : argument.getClass();
      if (!Handler.isAny(type, FRAMEWORK_TYPES) && !Handler.isAny(type, Handler.SERVLET_TYPES)) {
        changeable.add(argument instanceof HttpEntity<?> entity ? entity.getBody() : argument);
      }
    }
    return changeable;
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
