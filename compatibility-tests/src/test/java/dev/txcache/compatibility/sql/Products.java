package dev.txcache.compatibility.sql;

import java.util.Optional;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.data.repository.CrudRepository;

interface Products extends CrudRepository<Product, Integer> {
  @Cacheable("products")
  Optional<Product> findByName(String name);
}
