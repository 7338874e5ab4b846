package dev.txcache.spring.internal.mapping;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.aspectj.AspectJPrecedenceInformation;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.support.AbstractGenericPointcutAdvisor;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;

/** Counts each thread's runs of the aspects that can enable a Hibernate filter. Thread-safe. */
public final class FilterAspects implements BeanPostProcessor {
  private static final ThreadLocal<long[]> RUNS = ThreadLocal.withInitial(() -> new long[1]);

  private static final MethodInterceptor COUNT =
      call -> {
        RUNS.get()[0]++;
        return call.proceed();
      };

  private final BeanFactory beans;
  private final Map<Class<?>, FilterCode> byAspect = new ConcurrentHashMap<>();

  public FilterAspects(BeanFactory beans) {
    this.beans = beans;
  }

  /** This post-processor has no order, and so runs after the one that creates the proxies. */
  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof Advised proxy && !proxy.isFrozen()) {
      Advisor[] advisors = proxy.getAdvisors();
      for (int i = advisors.length - 1; i >= 0; i--) {
        if (advisors[i] instanceof PointcutAdvisor advisor && codeOf(advisor).enablesFilters()) {
          proxy.addAdvisor(i, new DefaultPointcutAdvisor(advisor.getPointcut(), COUNT));
        }
      }
    }
    return bean;
  }

  /** Other kinds of advisor are not asked for their advice, because asking may create a bean. */
  private FilterCode codeOf(Advisor advisor) {
    Class<?> type = null;
    if (advisor instanceof AspectJPrecedenceInformation aspect) {
      String name = aspect.getAspectName();
      type = beans.containsBean(name) ? beans.getType(name) : null;
    } else if (advisor instanceof AbstractGenericPointcutAdvisor) {
      type = advisor.getAdvice().getClass();
      // A lambda's code is in the class that holds it.
      type = type.isHidden() ? type.getNestHost() : type;
    }
    return type == null ? FilterCode.NONE : byAspect.computeIfAbsent(type, FilterCode::of);
  }

  long runs() {
    return RUNS.get()[0];
  }

  /** Returns whether any of the aspects may enable this filter, which is one of those defined. */
  boolean mayEnable(String filter, Set<String> defined) {
    return byAspect.values().stream().anyMatch(code -> code.mayEnableOf(defined).contains(filter));
  }
}
