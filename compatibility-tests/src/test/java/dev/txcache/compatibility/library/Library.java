package dev.txcache.compatibility.library;

import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;

/** A Spring Data JPA web application, with open-session-in-view as Boot has it by default. */
@SpringBootApplication
@EnableCaching
public class Library {
  static final String[] SCHEMA = {
    "DROP TABLE IF EXISTS author, book",
    "CREATE TABLE author (id int PRIMARY KEY, name text)",
    "CREATE TABLE book (id int PRIMARY KEY, title text, author_id int)",
    "INSERT INTO author VALUES (1, 'Ann'), (2, 'Bo'), (3, 'Cy')",
    "INSERT INTO book VALUES (1, 'First', 1), (2, 'Second', 1)"
  };

  @Bean
  @ConditionalOnWebApplication
  SecurityFilterChain openToAll(HttpSecurity http) throws Exception {
    return http.csrf(csrf -> csrf.disable()).build();
  }
}
