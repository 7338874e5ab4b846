package dev.txcache.spring;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Commands;
import java.io.File;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.boot.SpringApplication;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.context.ConfigurableApplicationContext;

/** The starter beside nothing but spring-boot-starter-jdbc, in a process of its own. */
class ClassPathTest {
  private static final Pattern OF_BOTH_STARTERS =
      Pattern.compile(
          "(test-)?classes|(txcache-\\w+|caffeine|postgresql|HikariCP|commons-logging"
              + "|jspecify|slf4j-api|jakarta.annotation-api|snakeyaml|micrometer-(commons|observation)"
              + "|spring-(aop|beans|context|core|expression|jcl|jdbc|tx)"
              + "|spring-boot(-autoconfigure|-jdbc|-persistence|-sql|-transaction)?)-\\d.*");

  @RegisterExtension final BootApp app = new BootApp();

  static final class Main {
    public static void main(String[] arguments) {
      try (ConfigurableApplicationContext context =
          SpringApplication.run(Bank.Application.class, arguments)) {
        Bank.Accounts accounts = context.getBean(Bank.Accounts.class);
        assertMiss(() -> accounts.balance(1));
        assertHit(() -> accounts.balance(1));
        accounts.set(1, 5);
        Cache notes = context.getBean(CacheManager.class).getCache("notes");
        notes.put("balance", assertInvalidated(() -> accounts.balance(1)));
        System.out.println("balance " + notes.get("balance", Integer.class));
      }
    }
  }

  @Test
  void itCachesAndKeepsPuts() {
    String classPath =
        Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(each -> OF_BOTH_STARTERS.matcher("" + Path.of(each).getFileName()).matches())
            .collect(Collectors.joining(File.pathSeparator));
    String output =
        Commands.run(
            Commands.JAVA,
            "-XX:TieredStopAtLevel=1",
            "-cp",
            classPath,
            Main.class.getName(),
            "--spring.datasource.url=" + app.database.url());
    assertThat(output).contains("balance 5");
  }
}
