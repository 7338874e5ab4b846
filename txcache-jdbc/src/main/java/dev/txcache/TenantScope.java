package dev.txcache;

import java.util.Map;

/**
 * Declares what separates callers that pass equal arguments, beyond their connection's role, search
 * path and time zone. Implementations are asked on the caller's thread, at every cacheable call.
 */
@FunctionalInterface
public interface TenantScope {
  /**
   * Returns the current caller's tenant, as names and values that become part of every key.
   *
   * <p>If a name is that of a PostgreSQL setting, such as {@code app.tenant}, queries and row
   * security policies may read the setting. Their result is cached if it has the value given here.
   * If this method throws, the call runs uncached.
   */
  Map<String, String> current();
}
