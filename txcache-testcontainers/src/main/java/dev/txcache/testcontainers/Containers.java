package dev.txcache.testcontainers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.github.dockerjava.api.command.CreateContainerCmd;
import com.github.dockerjava.api.exception.NotFoundException;
import com.github.dockerjava.api.model.Ports;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.images.PullPolicy;
import org.testcontainers.utility.DockerImageName;

/** What this package's containers have in common. */
final class Containers {
  private static final String OWN = "localhost/txcache/";

  private Containers() {}

  /** Returns the name that {@code ./txcache images} gives to this version's image. */
  static DockerImageName image(String name) {
    try (InputStream version =
        requireNonNull(Containers.class.getResourceAsStream("version.txt"))) {
      return DockerImageName.parse(
          OWN + name + ":" + new String(version.readAllBytes(), UTF_8).strip());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static String newSecret() {
    return UUID.randomUUID().toString();
  }

  static void setUp(GenericContainer<?> container) {
    container.withImagePullPolicy(Containers::shouldPull);
    container.withCreateContainerCmdModifier(Containers::publishOnLoopback);
  }

  /** No registry has the project's own images. */
  private static boolean shouldPull(DockerImageName image) {
    String name = image.asCanonicalNameString();
    if (!name.startsWith(OWN)) {
      return PullPolicy.defaultPolicy().shouldPull(image);
    }
    try {
      DockerClientFactory.lazyClient().inspectImageCmd(name).exec();
      return false;
    } catch (NotFoundException e) {
      throw new IllegalStateException(
          "The image "
              + name
              + " has not been built. In that version of TxCache, run ./txcache images, or: docker compose --file docker/compose.yaml --profile siblings build");
    }
  }

  /**
   * An engine on another machine must publish ports as it does by default, or the test could not
   * reach them.
   */
  private static void publishOnLoopback(CreateContainerCmd command) {
    Ports ports = requireNonNull(command.getHostConfig()).getPortBindings();
    if (ports != null
        && List.of("localhost", "127.0.0.1")
            .contains(DockerClientFactory.instance().dockerHostIpAddress())) {
      ports
          .getBindings()
          .replaceAll(
              (port, bindings) ->
                  Stream.of(bindings).map(Containers::onLoopback).toArray(Ports.Binding[]::new));
    }
  }

  private static Ports.Binding onLoopback(Ports.Binding binding) {
    return binding.getHostIp() == null
        ? new Ports.Binding("127.0.0.1", binding.getHostPortSpec())
        : binding;
  }
}
