package dev.txcache.spring.internal.observe;

import dev.txcache.spring.internal.source.DataSourceRegistry;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.List;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.annotation.ImportBeanDefinitionRegistrar;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.ClassUtils;

/**
 * Registers the health indicator. Boot 4 moved that interface, so it is implemented by a proxy.
 *
 * <p>An application whose cache is down still answers correctly, and must not be restarted for it.
 * So the status is then DEGRADED, which Boot leaves out of the overall status unless told
 * otherwise.
 */
public final class HealthRegistrar implements ImportBeanDefinitionRegistrar {
  private static final List<String> PACKAGES =
      List.of(
          "org.springframework.boot.health.contributor.",
          "org.springframework.boot.actuate.health.");

  private final BeanFactory beans;

  HealthRegistrar(BeanFactory beans) {
    this.beans = beans;
  }

  @Override
  public void registerBeanDefinitions(
      AnnotationMetadata metadata, BeanDefinitionRegistry registry) {
    for (String prefix : PACKAGES) {
      if (ClassUtils.isPresent(prefix + "HealthIndicator", null)) {
        Class<?> type = ClassUtils.resolveClassName(prefix + "HealthIndicator", null);
        RootBeanDefinition definition = new RootBeanDefinition(type);
        definition.setInstanceSupplier(
            () -> indicator(type, ClassUtils.resolveClassName(prefix + "Health", null)));
        registry.registerBeanDefinition("txcacheHealthIndicator", definition);
        return;
      }
    }
  }

  private Object indicator(Class<?> type, Class<?> health) {
    DataSourceRegistry sources = beans.getBean(DataSourceRegistry.class);
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (proxy, method, arguments) -> {
          if (method.isDefault()) {
            return InvocationHandler.invokeDefault(proxy, method, arguments);
          }
          return switch (method.getName()) {
            case "equals" -> proxy == arguments[0];
            case "hashCode", "toString" -> method.invoke(this);
            default -> check(health, sources);
          };
        });
  }

  private static Object check(Class<?> health, DataSourceRegistry sources)
      throws ReflectiveOperationException {
    List<FeedReport> feeds = FeedReport.of(sources);
    String status =
        feeds.stream()
                .allMatch(feed -> feed.problem() == null && feed.sharedTierProblems().isEmpty())
            ? "UP"
            : "DEGRADED";
    Object builder = health.getMethod("status", String.class).invoke(null, status);
    builder
        .getClass()
        .getMethod("withDetail", String.class, Object.class)
        .invoke(builder, "feeds", feeds);
    return builder.getClass().getMethod("build").invoke(builder);
  }
}
