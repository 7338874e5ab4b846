package dev.txcache.compatibility.library;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;

/** What each version's {@code @DataJpaTest} must pass. */
public abstract class SliceChecks {
  @Autowired Authors authors;

  @Test
  public void aCacheableRepositoryMethodSeesTheTestsRows() {
    assertThat(authors.countByName("Ann")).isZero();
    authors.save(new Author(1, "Ann"));
    assertThat(authors.countByName("Ann")).isOne();
  }
}
