package dev.txcache.spring.internal.mapping;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.PointcutAdvisor;
import org.springframework.aop.aspectj.AspectJPrecedenceInformation;
import org.springframework.aop.framework.Advised;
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
  private final Map<String, FilterCode> byAspect = new ConcurrentHashMap<>();

  public FilterAspects(BeanFactory beans) {
    this.beans = beans;
  }

  /** This has no order, and so comes after the post-processor that makes the proxies. */
  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof Advised proxy && !proxy.isFrozen()) {
      Advisor[] advisors = proxy.getAdvisors();
      for (int i = advisors.length - 1; i >= 0; i--) {
        if (advisors[i] instanceof AspectJPrecedenceInformation aspect
            && advisors[i] instanceof PointcutAdvisor advisor
            && byAspect.computeIfAbsent(aspect.getAspectName(), this::read).enablesFilters()) {
          proxy.addAdvisor(i, new DefaultPointcutAdvisor(advisor.getPointcut(), COUNT));
        }
      }
    }
    return bean;
  }

  private FilterCode read(String aspect) {
    Class<?> type = beans.containsBean(aspect) ? beans.getType(aspect) : null;
    return type == null ? FilterCode.NONE : FilterCode.of(type);
  }

  long runs() {
    return RUNS.get()[0];
  }

  /** Returns whether any of them may enable this filter, of those that are defined. */
  boolean mayEnable(String filter, Set<String> defined) {
    return byAspect.values().stream().anyMatch(code -> code.among(defined).contains(filter));
  }
}
