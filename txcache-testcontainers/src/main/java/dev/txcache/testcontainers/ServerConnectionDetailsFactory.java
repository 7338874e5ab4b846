package dev.txcache.testcontainers;

import dev.txcache.spring.SharedTierConnectionDetails;
import org.springframework.boot.testcontainers.service.connection.ContainerConnectionDetailsFactory;
import org.springframework.boot.testcontainers.service.connection.ContainerConnectionSource;

/**
 * Lets {@code @ServiceConnection} stand on a cache server. Boot itself knows what to do with a
 * database.
 */
final class ServerConnectionDetailsFactory
    extends ContainerConnectionDetailsFactory<TxCacheServerContainer, SharedTierConnectionDetails> {
  ServerConnectionDetailsFactory() {
    super(ANY_CONNECTION_NAME, "dev.txcache.spring.SharedTierConnectionDetails");
  }

  @Override
  protected SharedTierConnectionDetails getContainerConnectionDetails(
      ContainerConnectionSource<TxCacheServerContainer> source) {
    return new Details(source);
  }

  private static final class Details extends ContainerConnectionDetails<TxCacheServerContainer>
      implements SharedTierConnectionDetails {
    Details(ContainerConnectionSource<TxCacheServerContainer> source) {
      super(source);
    }

    @Override
    public String getUrl() {
      return getContainer().getUrl();
    }

    @Override
    public String getSecret() {
      return getContainer().getSecret();
    }
  }
}
