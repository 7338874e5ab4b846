package dev.txcache.compatibility.library;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.compatibility.Apps;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.ApplicationContext;
import org.springframework.test.context.TestPropertySource;
import org.springframework.transaction.annotation.Transactional;

/** An application's own tests on H2 keep working, rolled back as usual. */
@SpringBootTest(properties = "spring.datasource.url=jdbc:h2:mem:library")
@TestPropertySource(properties = "spring.jpa.hibernate.ddl-auto=create-drop")
class H2Test {
  @Autowired Authors authors;
  @Autowired Shelf shelf;
  @Autowired ApplicationContext context;

  @RepeatedTest(2)
  @Transactional
  void aRolledBackTestSeesItsOwnRowsAlone() {
    assertThat(authors.countByName("Ann")).isZero();
    authors.save(new Author(1, "Ann"));
    assertThat(authors.countByName("Ann")).isOne();
  }

  @Test
  void nothingIsCached() {
    authors.save(new Author(2, "Bo"));
    assertThat(shelf.name(2)).isEqualTo("Bo");
    shelf.rename(2, "Bea");
    String name = Apps.transaction(context, true).execute(status -> shelf.name(2));
    assertThat(name).isEqualTo("Bea");
  }
}
