package dev.txcache.server.internal.net;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class BufferBudgetTest {
  private final Traffic traffic = new Traffic(100);
  private final BufferBudget budget =
      new BufferBudget(new EmbeddedChannel().eventLoop(), 3500, traffic);
  private final List<String> dropped = new ArrayList<>();

  private final class Client implements BufferBudget.Holder {
    final String name;
    final boolean hasBeenServed;
    long bytes;

    Client(String name, long bytes, boolean hasBeenServed) {
      this.name = name;
      this.bytes = bytes;
      this.hasBeenServed = hasBeenServed;
    }

    @Override
    public long heldBytes() {
      return bytes;
    }

    @Override
    public boolean hasBeenServed() {
      return hasBeenServed;
    }

    @Override
    public void dropAsStalled() {
      throw new AssertionError(name + " has not held its buffers for long");
    }

    @Override
    public void dropForRoom() {
      bytes = 0;
      dropped.add(name);
    }
  }

  private Client holding(String name, long bytes, boolean hasBeenServed) {
    Client client = new Client(name, bytes, hasBeenServed);
    budget.update(client, false);
    return client;
  }

  @Test
  void theOldestGoesThoughANewerOneHoldsALittleMore() {
    holding("first", 1000, false);
    holding("second", 1000, false);
    holding("third", 1000, false);
    holding("reader", 1001, true);
    assertThat(dropped).containsExactly("first");
    assertThat(traffic.bufferBytes.sum()).isEqualTo(3001);
  }

  @Test
  void aGreetingIsSparedAndSoIsWhoeverHasDrained() {
    holding("greeting", 30, false);
    holding("drained", 1000, false).bytes = 0;
    for (String name : List.of("first", "second", "third", "fourth")) {
      holding(name, 1000, false);
    }
    assertThat(dropped).containsExactly("first");
  }
}
