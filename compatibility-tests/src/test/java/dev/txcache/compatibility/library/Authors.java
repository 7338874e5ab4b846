package dev.txcache.compatibility.library;

import java.util.Optional;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.Pageable;
import org.springframework.data.jpa.repository.EntityGraph;
import org.springframework.data.jpa.repository.JpaRepository;

public interface Authors extends JpaRepository<Author, Integer> {
  interface Named {
    String getName();

    default String shouted() {
      return getName() + "!";
    }
  }

  record Summary(Integer id, String name) {}

  @Cacheable("authors")
  long countByName(String name);

  @Cacheable("authors")
  Named findNamedById(int id);

  @Cacheable("authors")
  Page<Summary> findAllBy(Pageable page);

  @Cacheable("authors")
  @EntityGraph(attributePaths = "books")
  Optional<Author> findWithBooksById(int id);
}
