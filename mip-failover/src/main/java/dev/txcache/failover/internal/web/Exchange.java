package dev.txcache.failover.internal.web;

import static java.util.Objects.requireNonNull;

import dev.txcache.failover.Request;
import dev.txcache.failover.internal.json.RawJson;
import dev.txcache.failover.internal.json.ResultJson;
import dev.txcache.failover.internal.protocol.BeanCall;
import dev.txcache.failover.internal.protocol.HandlerCall;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.Type;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.core.MethodParameter;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.http.HttpEntity;
import org.springframework.http.ResponseEntity;
import org.springframework.web.ErrorResponseException;
import org.springframework.web.HttpMediaTypeException;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.context.request.ServletWebRequest;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.support.ModelAndViewContainer;
import org.springframework.web.multipart.MultipartRequest;
import org.springframework.web.servlet.HandlerMapping;

/**
 * One HTTP request to a {@link Handler}, from before its arguments are read until its reply is
 * sent. The reply is rendered inside the transaction, stored with it, and sent only after the
 * commit.
 */
public final class Exchange {
  private static final String ATTRIBUTE = Exchange.class.getName();
  private static final Pattern PATH_VARIABLE = Pattern.compile("\\{[^/]*}");

  private final HttpServletRequest request;
  private final HttpServletResponse response;
  private final HandlerMethod mapped;
  private final Handler handler;
  private final Mvc mvc;
  private final @Nullable IdempotencyKey key;
  private String bodyDigest = "";
  private @Nullable ResponseHeaders headers;
  private @Nullable HeldResponse held;
  private boolean hasRendered;
  private @Nullable Reply reply;
  private @Nullable Object returned;

  private Exchange(
      HttpServletRequest request,
      HttpServletResponse response,
      HandlerMethod mapped,
      Handler handler,
      Mvc mvc) {
    this.request = request;
    this.response = response;
    this.mapped = mapped;
    this.handler = handler;
    this.mvc = mvc;
    this.key =
        handler.keySource() == Handler.KeySource.EXPRESSION ? null : IdempotencyKey.of(request);
  }

  /** Throws if the handler needs a key, and the request has none that is well formed. */
  static void begin(
      HttpServletRequest request,
      HttpServletResponse response,
      HandlerMethod mapped,
      Handler handler,
      Mvc mvc) {
    request.setAttribute(ATTRIBUTE, new Exchange(request, response, mapped, handler, mvc));
  }

  /** Returns the exchange of this thread's request, or null if that has another kind of handler. */
  public static @Nullable Exchange current() {
    return RequestContextHolder.getRequestAttributes()
            instanceof ServletRequestAttributes attributes
        ? of(attributes.getRequest())
        : null;
  }

  static @Nullable Exchange of(HttpServletRequest request) {
    return (Exchange) request.getAttribute(ATTRIBUTE);
  }

  static void end(HttpServletRequest request) {
    request.removeAttribute(ATTRIBUTE);
  }

  public Handler handler() {
    return handler;
  }

  void onBodyRead(String digest) {
    bodyDigest = digest;
  }

  /**
   * Returns the request to run.
   *
   * @param argumentId gives the id that the annotation's expression has
   */
  public Request toRequest(BeanCall call, Supplier<String> argumentId) throws IOException {
    Caller caller = mvc.callers().apply(request);
    // A variable may be renamed while retries are still to come.
    String route =
        PATH_VARIABLE
            .matcher(
                String.valueOf(
                    request.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE)))
            .replaceAll("*");
    String owner = request.getMethod() + " " + route + "\n" + caller.name();
    MethodParameter[] parameters = mapped.getMethodParameters();
    Object[] arguments = call.arguments().toArray();
    String payload =
        Payload.of(
            request,
            bodyDigest,
            Payload.compared(mvc, parameters, arguments, caller.isKnown()),
            caller,
            call.tenant());
    List<@Nullable Object> inputs = Payload.changeable(arguments);
    BeanCall earlier = Arrays.stream(parameters).anyMatch(Handler::isServletObject) ? null : call;
    if (key == null) {
      return withArgumentId(
              argumentId, new HandlerCall(owner, payload, inputs, earlier, null, true))
          .orElseThrow(() -> new Problem.BadKey(Problem.KEY_MALFORMED));
    }
    String ownId = key.requestIdFor(owner);
    Optional<Request> unscoped =
        handler.keySource() == Handler.KeySource.HEADER
            ? Optional.empty()
            : withArgumentId(
                argumentId, new HandlerCall(owner, payload, inputs, earlier, ownId, false));
    return unscoped.orElseGet(
        () -> Request.of(ownId, new HandlerCall(owner, payload, inputs, null, null, false)));
  }

  private static Optional<Request> withArgumentId(Supplier<String> id, HandlerCall call) {
    String text = id.get();
    try {
      return Optional.of(Request.of(text, call));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  /** Begins a run of the handler, and returns the arguments for it. */
  public Object[] beginRun(Object[] arguments) {
    if (headers == null) {
      headers = new ResponseHeaders(response);
    } else {
      headers.resetTo(Map.of());
    }
    HeldResponse fresh = new HeldResponse(response);
    held = fresh;
    hasRendered = false;
    ResponseStatus status = responseStatus();
    if (status != null) {
      fresh.setStatus(status.code().value());
    }
    return Arrays.stream(arguments).map(argument -> inPlaceOf(argument, fresh)).toArray();
  }

  private static @Nullable Object inPlaceOf(@Nullable Object argument, HeldResponse held) {
    if (argument instanceof HttpServletResponse) {
      return held;
    }
    return argument instanceof HttpServletRequest given && !(given instanceof MultipartRequest)
        ? new WithoutBody(given)
        : argument;
  }

  /** A body that was read this way could be neither compared with a retry's nor read again. */
  private static final class WithoutBody extends HttpServletRequestWrapper {
    WithoutBody(HttpServletRequest request) {
      super(request);
    }

    @Override
    public ServletInputStream getInputStream() {
      throw refusal();
    }

    @Override
    public BufferedReader getReader() {
      throw refusal();
    }

    private static IllegalStateException refusal() {
      return new IllegalStateException(
          "An @ExactlyOnce handler must take its body as a @RequestBody, which may be a byte[].");
    }
  }

  private @Nullable ResponseStatus responseStatus() {
    ResponseStatus own = mapped.getMethodAnnotation(ResponseStatus.class);
    return own != null
        ? own
        : AnnotatedElementUtils.findMergedAnnotation(mapped.getBeanType(), ResponseStatus.class);
  }

  /** Renders what the run has returned, as Spring MVC would, and returns what is to be stored. */
  public RawJson render(@Nullable Object value) throws Exception {
    HeldResponse target = requireNonNull(held);
    hasRendered = true;
    returned = value;
    Object body = value instanceof HttpEntity<?> entity ? entity.getBody() : value;
    if (body != null && Handler.isLate(body.getClass())) {
      throw new IllegalStateException(
          "An @ExactlyOnce handler must have its whole reply before it commits, so it cannot return a "
              + body.getClass().getName());
    }
    ResponseStatus status = responseStatus();
    if (status != null && !status.reason().isEmpty()) {
      target.sendError(status.code().value(), status.reason());
    } else if (value != null || (status == null && !Handler.takesResponse(handler.method()))) {
      renderInto(target, value);
    }
    return target.toReply(requireNonNull(headers).changes()).write();
  }

  private void renderInto(HeldResponse target, @Nullable Object value) throws Exception {
    try {
      mvc.renderer()
          .handleReturnValue(
              value,
              mapped.getReturnValueType(value),
              new ModelAndViewContainer(),
              new ServletWebRequest(request, target));
    } catch (HttpMediaTypeException e) {
      // The handler's proxy would hide a checked exception, and with it the status.
      throw new ErrorResponseException(e.getStatusCode(), e.getBody(), e);
    }
  }

  /**
   * Takes back a rendered reply that has not committed. What a handler sets before it throws stays.
   */
  public void onFailure() {
    if (hasRendered) {
      requireNonNull(headers).resetTo(Map.of());
    }
  }

  /**
   * Takes the request's one result, and returns the value for the handler's caller. That of a
   * replay is a placeholder, since only the rendered reply is stored.
   */
  public @Nullable Object onResult(RawJson stored, boolean isReplay, Type valueType) {
    ResponseHeaders original = requireNonNull(headers);
    if (Reply.isReply(stored)) {
      reply = Reply.read(stored);
      original.resetTo(reply.headers());
      if (isReplay) {
        returned = placeholder(handler.method().getReturnType(), reply.status());
      }
    } else {
      original.resetTo(Map.of());
      returned = ResultJson.readBack(stored.text(), valueType);
    }
    if (isReplay) {
      response.setHeader("Idempotent-Replayed", "true");
    }
    return returned;
  }

  private static @Nullable Object placeholder(Class<?> type, int status) {
    if (type == ResponseEntity.class || type == HttpEntity.class) {
      return ResponseEntity.status(status).build();
    }
    return type.isPrimitive() && type != void.class
        ? Array.get(Array.newInstance(type, 1), 0)
        : null;
  }

  boolean hasReply() {
    return reply != null;
  }

  /** The stored reply would undo what an aspect further out has done to the value. */
  void checkIsUnchanged(@Nullable Object value) {
    if (!Objects.equals(value, returned)) {
      requireNonNull(headers).resetTo(Map.of());
      throw new IllegalStateException(
          "An aspect has replaced the value of @ExactlyOnce handler %s after its commit. Give the aspect an @Order above 425."
              .formatted(mapped.getShortLogMessage()));
    }
  }

  /** Spring MVC has already sent the error page of a {@code @ResponseStatus} that has a reason. */
  void sendReply() throws IOException {
    if (reply != null && !response.isCommitted()) {
      reply.sendBody(response);
    }
  }
}
