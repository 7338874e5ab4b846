package dev.txcache.spring;

import org.springframework.boot.autoconfigure.service.connection.ConnectionDetails;

/**
 * Where the shared tier is. A bean of this type, which {@code @ServiceConnection} makes for a cache
 * server's container, takes the place of {@code txcache.shared.url} and {@code
 * txcache.shared.secret}.
 */
public interface SharedTierConnectionDetails extends ConnectionDetails {
  /** Returns a URL such as {@code txcache://cache1:7411}. */
  String getUrl();

  /**
   * Returns the servers' secret or the password of Valkey or Redis, which is empty if there is
   * none.
   */
  default String getSecret() {
    return "";
  }
}
