package dev.txcache.compatibility.library;

import dev.txcache.Staleness;
import jakarta.persistence.EntityManager;
import jakarta.persistence.PersistenceContext;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
public class Shelf {
  private final Authors authors;
  private final JdbcClient jdbc;

  @PersistenceContext EntityManager jpa;

  Shelf(Authors authors, JdbcClient jdbc) {
    this.authors = authors;
    this.jdbc = jdbc;
  }

  @Cacheable("names")
  public String name(int id) {
    return authors.findById(id).orElseThrow().getName();
  }

  @Cacheable("names")
  public String twice(int id) {
    return authors.findById(id).orElseThrow().getName() + authors.findNamedById(id).getName();
  }

  @Cacheable("shelves")
  public int booksOfTwo(int id) {
    return authors.findById(id).orElseThrow().getBooks().size()
        + authors.findById(id + 1).orElseThrow().getBooks().size();
  }

  @Cacheable("authors")
  public Author lazy(int id) {
    return authors.findById(id).orElseThrow();
  }

  @Cacheable("names")
  public long registered(int id) {
    authors.save(new Author(id + (int) authors.count(), "new"));
    return authors.count();
  }

  @Cacheable("authors")
  public Author created(int id) {
    authors.save(new Author(id, "new"));
    return jpa.getReference(Author.class, 1);
  }

  @Cacheable(cacheNames = "names", key = "#author.name")
  public long shelved(Author author) {
    return authors.count() + author.getBooks().size();
  }

  @Cacheable("shelves")
  public boolean wrote(Author author, int book) {
    return author.equals(jpa.find(Book.class, book).author);
  }

  @Cacheable("shelves")
  @Staleness("1h")
  public String roughName(int id) {
    return name(id);
  }

  @Cacheable("shelves")
  public int titles(int author) {
    return jdbc.sql(
            "SELECT count(title) FROM book JOIN author a ON a.id + 0 < author_id WHERE author_id = ?")
        .param(author)
        .query(Integer.class)
        .single();
  }

  @Cacheable("shelves")
  public String today() {
    return jdbc.sql("SELECT now()::text FROM author LIMIT 1").query(String.class).single();
  }

  @Transactional
  public void rename(int id, String name) {
    authors.findById(id).orElseThrow().name = name;
  }
}
