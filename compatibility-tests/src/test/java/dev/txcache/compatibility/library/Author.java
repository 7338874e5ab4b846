package dev.txcache.compatibility.library;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.OneToMany;
import java.util.ArrayList;
import java.util.List;
import org.hibernate.annotations.Filter;
import org.hibernate.annotations.FilterDef;

@Entity
@FilterDef(name = "onlyFirst", defaultCondition = "id = 1")
@Filter(name = "onlyFirst")
public class Author {
  @Id Integer id;
  String name;

  @OneToMany(mappedBy = "author")
  List<Book> books = new ArrayList<>();

  protected Author() {}

  public Author(int id, String name) {
    this.id = id;
    this.name = name;
  }

  public String getName() {
    return name;
  }

  public List<Book> getBooks() {
    return books;
  }
}
