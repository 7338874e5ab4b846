package dev.txcache.failover.internal.web;

import static java.util.Objects.requireNonNull;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.core.MethodParameter;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.support.HandlerMethodArgumentResolverComposite;
import org.springframework.web.method.support.HandlerMethodReturnValueHandler;
import org.springframework.web.method.support.HandlerMethodReturnValueHandlerComposite;
import org.springframework.web.method.support.ModelAndViewContainer;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerAdapter;

/**
 * Makes Spring MVC open an {@link Exchange} for each request to a {@link Handler}, and send its
 * reply.
 */
public final class MvcHooks
    implements BeanPostProcessor, HandlerInterceptor, HandlerMethodReturnValueHandler {
  private final Function<HandlerMethod, @Nullable Handler> handlers;
  private final HandlerMethodReturnValueHandlerComposite renderer =
      new HandlerMethodReturnValueHandlerComposite();

  private final HandlerMethodArgumentResolverComposite resolvers =
      new HandlerMethodArgumentResolverComposite();
  private final Mvc mvc;

  /** The first function returns null for a method that lacks the annotation. */
  public MvcHooks(
      Function<HandlerMethod, @Nullable Handler> handlers,
      Function<HttpServletRequest, Caller> callers) {
    this.handlers = handlers;
    this.mvc = new Mvc(callers, resolvers, renderer);
  }

  @Override
  public Object postProcessBeforeInitialization(Object bean, String name) {
    if (bean instanceof RequestMappingHandlerAdapter adapter) {
      adapter.setRequestBodyAdvice(List.of(new BodyDigest()));
    }
    return bean;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof RequestMappingHandlerAdapter adapter) {
      List<HandlerMethodReturnValueHandler> all =
          new ArrayList<>(requireNonNull(adapter.getReturnValueHandlers()));
      renderer.addHandlers(all);
      resolvers.addResolvers(requireNonNull(adapter.getArgumentResolvers()));
      all.add(0, this);
      adapter.setReturnValueHandlers(all);
    }
    return bean;
  }

  @Override
  public boolean preHandle(
      HttpServletRequest request, HttpServletResponse response, Object mapped) {
    Exchange.end(request);
    if (mapped instanceof HandlerMethod method) {
      Handler handler = handlers.apply(method);
      if (handler != null) {
        Exchange.begin(request, response, method, handler, mvc);
      }
    }
    return true;
  }

  @Override
  public boolean supportsReturnType(MethodParameter type) {
    Exchange exchange = Exchange.current();
    return exchange != null && exchange.hasReply();
  }

  @Override
  public void handleReturnValue(
      @Nullable Object value,
      MethodParameter type,
      ModelAndViewContainer container,
      NativeWebRequest request) {
    requireNonNull(Exchange.current()).checkIsUnchanged(value);
    container.setRequestHandled(true);
  }

  /** Spring MVC skips the return value's handlers for some null values, but never this. */
  @Override
  public void postHandle(
      HttpServletRequest request,
      HttpServletResponse response,
      Object mapped,
      @Nullable ModelAndView view)
      throws IOException {
    Exchange exchange = Exchange.of(request);
    if (exchange != null) {
      exchange.sendReply();
    }
  }
}
