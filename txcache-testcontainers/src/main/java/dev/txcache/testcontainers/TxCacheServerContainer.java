package dev.txcache.testcontainers;

import static java.util.Objects.requireNonNull;

import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.utility.DockerImageName;

/**
 * A cache server that follows a database's container, and starts that first. Under
 * {@code @ServiceConnection} it is the application's shared tier.
 */
public final class TxCacheServerContainer extends GenericContainer<TxCacheServerContainer> {
  private static final int PORT = 7411;
  private static final int HTTP_PORT = 8411;

  private final TxCachePostgresContainer database;

  /** Runs this version's image {@code server}. */
  public TxCacheServerContainer(TxCachePostgresContainer database) {
    this(Containers.image("server"), database);
  }

  /** Runs a copy of that image, as from your own registry. */
  public TxCacheServerContainer(DockerImageName image, TxCachePostgresContainer database) {
    super(image);
    this.database = database;
    Containers.setUp(this);
    dependsOn(database);
    addExposedPorts(PORT, HTTP_PORT);
    addEnv("TXCACHE_SECRET", Containers.newSecret());
    addEnv("JDK_JAVA_OPTIONS", "-Xmx256m");
    waitingFor(Wait.forHttp("/health").forPort(HTTP_PORT));
  }

  @Override
  protected void configure() {
    withNetwork(database.getNetwork());
    if (!getEnvMap().containsKey("TXCACHE_DATABASE")) {
      addEnv("TXCACHE_DATABASE", database.urlOnNetwork());
    }
  }

  /** Returns the value for {@code txcache.shared.url}. */
  public String getUrl() {
    return "txcache://" + getHost() + ":" + getMappedPort(PORT);
  }

  /** Returns the value for {@code txcache.shared.secret}. */
  public String getSecret() {
    return requireNonNull(getEnvMap().get("TXCACHE_SECRET"));
  }

  /** Returns where its metrics are, for Prometheus. */
  public String getMetricsUrl() {
    return "http://" + getHost() + ":" + getMappedPort(HTTP_PORT) + "/metrics";
  }
}
