package dev.txcache.failover.spring;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.internal.web.Caller;
import dev.txcache.failover.internal.web.MvcHooks;
import dev.txcache.failover.internal.web.ProblemResolver;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.Optional;
import org.springframework.aop.config.AopConfigUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.context.annotation.Lazy;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.handler.MappedInterceptor;

/**
 * Builds a {@link Coordinator} from the application's data sources, and enables {@link
 * ExactlyOnce}. No property switches it off, since the methods would then run unguarded.
 */
@AutoConfiguration
@Import(FailoverAutoConfiguration.Proxying.class)
public class FailoverAutoConfiguration {
  FailoverAutoConfiguration() {}

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static BeanNames exactlyOnceBeanNames(ListableBeanFactory beans) {
    return new BeanNames(beans);
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  static ExactlyOnceAdvisor exactlyOnceAdvisor(ListableBeanFactory beans, BeanNames names) {
    return new ExactlyOnceAdvisor(beans, names);
  }

  @Bean
  SmartInitializingSingleton exactlyOnceCheck(
      ExactlyOnceAdvisor advisor, ObjectProvider<SiteDataSources> sites) {
    return () -> {
      advisor.checkSites(sites.getIfAvailable());
      sites.ifAvailable(SiteDataSources::checkPoolers);
    };
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(
      name = {"org.springframework.web.servlet.DispatcherServlet", "jakarta.servlet.Servlet"})
  static class Mvc {
    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static HandlerAdvisor exactlyOnceHandlerAdvisor(ExactlyOnceAdvisor beanAdvisor) {
      return new HandlerAdvisor(beanAdvisor);
    }

    @Bean
    static MvcHooks exactlyOnceMvcHooks(
        HandlerAdvisor advisor, ObjectProvider<KeyOwnerResolver> resolvers) {
      // It is looked up late, since a post-processor is created before other beans.
      SingletonSupplier<Optional<KeyOwnerResolver>> declared =
          SingletonSupplier.of(() -> Optional.ofNullable(resolvers.getIfAvailable()));
      return new MvcHooks(
          mapped -> advisor.handlerOf(mapped.getMethod(), mapped.getBeanType()),
          request ->
              declared
                  .obtain()
                  .map(resolver -> Caller.named(resolver.ownerOf(request), request))
                  .orElseGet(() -> Caller.of(request)));
    }

    /** Every handler mapping finds this, however the application configures Spring MVC. */
    @Bean
    MappedInterceptor exactlyOnceInterceptor(MvcHooks hooks) {
      return new MappedInterceptor(null, hooks);
    }

    @Bean
    ProblemResolver exactlyOnceProblems(ApplicationContext context) {
      return new ProblemResolver(context);
    }
  }

  /** Backs off, since a second coordinator would sweep with other settings than the first. */
  @Configuration(proxyBeanMethods = false)
  @ConditionalOnMissingBean(Coordinator.class)
  static class FromProperties {
    @Bean
    SiteDataSources failoverSites(Environment environment, ListableBeanFactory beans) {
      return SiteDataSources.find(FailoverProperties.of(environment).sites(), beans);
    }

    /** Not lazy, so that a node sweeps before its first request. */
    @Bean
    @Lazy(false)
    Coordinator failoverCoordinator(Environment environment, SiteDataSources sites) {
      Coordinator.Builder builder = FailoverProperties.of(environment).builder();
      sites.byName().forEach(builder::site);
      return builder.build();
    }
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterBinder.class)
  static class Metrics {
    @Bean
    MeterBinder failoverMeters(ObjectProvider<Coordinator> coordinators) {
      return registry ->
          coordinators.ifUnique(coordinator -> new FailoverMeters(coordinator).bindTo(registry));
    }
  }

  /** Makes the advisor apply even where Boot's own auto-proxying is off. */
  static class Proxying implements ImportBeanDefinitionRegistrar {
    @Override
    public void registerBeanDefinitions(
        AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
      AopConfigUtils.registerAutoProxyCreatorIfNecessary(registry);
    }
  }
}
