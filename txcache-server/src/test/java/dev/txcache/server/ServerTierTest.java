package dev.txcache.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.server.Nodes.Node;
import dev.txcache.testing.Polls;
import dev.txcache.testing.ServerNode;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Test;

class ServerTierTest extends TierContract<ServerNode> {
  @Override
  List<ServerNode> startTier() {
    return List.of(ServerNode.started(database.url()), ServerNode.started(database.url()));
  }

  @Override
  String scheme() {
    return "txcache";
  }

  @Test
  void anAddedServerTakesOnlyItsShareOfTheKeys() throws SQLException {
    Node alone = nodes.start(database, tier.get(0).url());
    long before = Nodes.writes(tier);
    for (int id = 1; id <= 200; id++) {
      alone.read(id);
    }
    Polls.soon().until(() -> Nodes.writes(tier) == before + 200);

    Node both = node();
    for (int id = 1; id <= 200; id++) {
      assertThat(both.read(id)).startsWith("100 ");
    }

    assertThat(both.statistics().sharedHits()).isBetween(60L, 140L);
  }

  @Test
  void theKeysOfALostServerMoveToTheOthers() {
    Node node = node();
    tier.get(1).daemon().kill();
    try {
      assertShares(node(), node, tier.subList(0, 1));
      assertThat(node.app.cache.sharedTierProblems())
          .singleElement()
          .asString()
          .contains(tier.get(1).address());
    } finally {
      tier.get(1).start();
    }
  }
}
