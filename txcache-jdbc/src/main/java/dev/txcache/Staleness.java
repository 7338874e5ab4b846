package dev.txcache;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * States how old the snapshot may be, for the read-only transactions that begin inside a method.
 * The outermost annotation decides. See {@link Freshness#staleness}.
 */
@Documented
@Inherited
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
public @interface Staleness {
  /** A duration of at most a day, such as {@code "0s"}, {@code "500ms"} or {@code "30s"}. */
  String value();
}
