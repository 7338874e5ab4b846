package dev.txcache.failover.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.failover.RequestConflictException;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Database;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;

/** An id belongs to one bean, which every node knows by its name. */
class BeansTest {
  public interface Desk {
    @ExactlyOnce
    String serve(String id);
  }

  /** All are equal, as beans with generated methods can be. */
  static class Clerk implements Desk {
    private final String answer;

    Clerk(String answer) {
      this.answer = answer;
    }

    @Override
    public String serve(String id) {
      return answer;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Clerk;
    }

    @Override
    public int hashCode() {
      return 0;
    }
  }

  static class CircularClerk extends Clerk {
    @Autowired
    @Qualifier("circular1")
    Desk first;

    CircularClerk(String answer) {
      super(answer);
    }
  }

  record Agency(String answer) implements FactoryBean<Desk> {
    @Override
    public Desk getObject() {
      return new Clerk(answer);
    }

    @Override
    public Class<?> getObjectType() {
      return Desk.class;
    }
  }

  record Office(Desk desk) {}

  private static AnnotationConfigApplicationContext start(Database site, String node) {
    AnnotationConfigApplicationContext context = new AnnotationConfigApplicationContext();
    context.register(FailoverAutoConfiguration.class);
    context.registerBean(DataSource.class, () -> site.pool(1));
    for (String number : List.of("1", "2")) {
      String answer = node + number;
      Supplier<Clerk> clerk = () -> new Clerk(answer);
      context.registerBean("singleton" + number, Clerk.class, clerk);
      context.registerBean(
          "prototype" + number,
          Clerk.class,
          clerk,
          definition -> definition.setScope(BeanDefinition.SCOPE_PROTOTYPE));
      context.registerBean("made" + number, Agency.class, () -> new Agency(answer));
      context.registerBean(
          "circular" + number, CircularClerk.class, () -> new CircularClerk(answer));
    }
    context.registerBean(
        "office",
        Office.class,
        definition ->
            definition
                .getConstructorArgumentValues()
                .addGenericArgumentValue(
                    new RootBeanDefinition(Clerk.class, () -> new Clerk(node))));
    context.refresh();
    return context;
  }

  @EachStrategy
  void anotherBeanOfTheSameClassIsAConflictAndTheSameBeanElsewhereReplays(Strategy strategy) {
    try (Database site = Servers.newSite(strategy);
        var one = start(site, "one");
        var two = start(site, "two")) {
      for (String kind : List.of("singleton", "prototype", "made", "circular")) {
        assertThat(one.getBean(kind + 1, Desk.class).serve(kind)).isEqualTo("one1");
        for (var node : List.of(one, two)) {
          assertThatThrownBy(() -> node.getBean(kind + 2, Desk.class).serve(kind), kind)
              .isInstanceOf(RequestConflictException.class);
          assertThat(node.getBean(kind + 1, Desk.class).serve(kind)).isEqualTo("one1");
        }
      }
      // Spring makes up an inner bean's name anew in each process.
      assertThat(one.getBean(Office.class).desk.serve("inner")).isEqualTo("one");
      assertThat(two.getBean(Office.class).desk.serve("inner")).isEqualTo("one");
    }
  }

  @Test
  void aRequestThatWasStoredWithoutItsBeanReplays() throws SQLException {
    String signature = Clerk.class.getName() + ".serve(java.lang.String)";
    try (Database site = Servers.newSite(Strategy.STOCK);
        var node = start(site, "new")) {
      Coordinator coordinator = node.getBean(Coordinator.class);
      coordinator.run(Request.of("r", signature, List.of("r")), String.class, instance -> "old");
      coordinator.run(Request.of("s", signature, List.of("t")), String.class, instance -> "old");

      Desk desk = node.getBean("singleton2", Desk.class);
      assertThat(desk.serve("r")).isEqualTo("old");
      assertThatThrownBy(() -> desk.serve("s")).isInstanceOf(RequestConflictException.class);
    }
  }
}
