package dev.txcache.failover.spring;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.springframework.transaction.annotation.Isolation;

/**
 * Runs a bean's method as one request: of all calls with the same id, on any node, one commits, and
 * all return its result. The method is one transaction over its sites, which {@code JdbcClient},
 * JPA and {@code @Transactional} methods join. Any exception rolls it back.
 *
 * <p>It must be called through the bean, and outside any transaction. The bean's name and class,
 * and the method's signature and arguments, must be the same for every call with one id.
 *
 * <p>On a Spring MVC handler that writes a body, the id is the {@code Idempotency-Key} header,
 * within the endpoint and the authenticated user. Every retry gets the same status, headers and
 * body.
 *
 * @see dev.txcache.failover.Coordinator
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.ANNOTATION_TYPE})
public @interface ExactlyOnce {
  /**
   * A SpEL expression for the id, a string, UUID or integer. By default it is the first argument,
   * or for a handler the {@code Idempotency-Key} header.
   */
  String id() default "";

  /** The sites that the method uses. By default, all. */
  String[] sites() default {};

  /** Sibling transactions cannot be {@code SERIALIZABLE}. */
  Isolation isolation() default Isolation.DEFAULT;
}
