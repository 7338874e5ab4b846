package dev.txcache.compatibility.contacts;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** A web application whose handlers read through the cache, on their own thread and on others. */
@SpringBootApplication
@EnableCaching
class AddressBook {
  @Bean
  SecurityFilterChain openToAll(HttpSecurity http) throws Exception {
    return http.csrf(csrf -> csrf.disable()).build();
  }

  @RestController
  record Pages(Contacts contacts, Directory directory) {
    @PostMapping("/rename/{name}")
    void rename(@PathVariable String name) {
      Contact contact = contacts.findById(1).orElseThrow();
      contact.name = name;
      contacts.save(contact);
    }

    @RequestMapping("/phone")
    String phone() {
      return contacts.findCardById(1).phone();
    }

    @RequestMapping("/phones")
    String phones() {
      return phone() + directory.phones() + directory.phones() + phone();
    }

    @RequestMapping("/callable")
    Callable<String> callable() {
      return this::phone;
    }

    @RequestMapping("/future")
    CompletableFuture<String> future() {
      return CompletableFuture.supplyAsync(this::phone);
    }

    /** No handler has the path that leads here, so this is reached by an error dispatch. */
    @RequestMapping(path = "/error", headers = "Show-Phone")
    String error() {
      return phone();
    }
  }
}
