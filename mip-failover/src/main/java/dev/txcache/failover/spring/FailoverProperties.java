package dev.txcache.failover.spring;

import dev.txcache.failover.Coordinator;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** The properties under {@code txcache.failover}. */
record FailoverProperties(
    @DefaultValue Map<String, String> sites,
    @Nullable Duration timeout,
    @Nullable Duration takeOverAfter,
    @Nullable Duration abandonAfter,
    @Nullable Duration retention,
    @DefaultValue("true") boolean sweeps) {

  /** A misspelt property is an error, unless it comes from the process's environment. */
  static FailoverProperties of(Environment environment) {
    BindHandler strict =
        new NoUnboundElementsBindHandler(
            BindHandler.DEFAULT,
            source -> !(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource));
    return Binder.get(environment)
        .bindOrCreate("txcache.failover", Bindable.of(FailoverProperties.class), strict);
  }

  Coordinator.Builder builder() {
    Coordinator.Builder builder = Coordinator.builder().sweeps(sweeps);
    Optional.ofNullable(timeout).ifPresent(builder::timeout);
    Optional.ofNullable(takeOverAfter).ifPresent(builder::takeOverAfter);
    Optional.ofNullable(abandonAfter).ifPresent(builder::abandonAfter);
    Optional.ofNullable(retention).ifPresent(builder::retention);
    return builder;
  }
}
