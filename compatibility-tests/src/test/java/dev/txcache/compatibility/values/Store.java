package dev.txcache.compatibility.values;

import java.util.function.Function;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.jdbc.core.simple.JdbcClient;

/** An application that makes any kind of value from one row. */
@EnableAutoConfiguration
@EnableCaching
class Store {
  @Autowired JdbcClient jdbc;

  @Cacheable(cacheNames = "values", key = "#kind")
  public <T> T read(String kind, Function<String, T> make) {
    return make.apply(jdbc.sql("SELECT v FROM t").query(String.class).single());
  }
}
