package dev.txcache.compatibility.contacts;

import java.util.Optional;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.data.jpa.repository.JpaRepository;

interface Contacts extends JpaRepository<Contact, Integer> {
  record Card(String name, String phone) {}

  @Override
  @Cacheable("contacts")
  Optional<Contact> findById(Integer id);

  @Cacheable("contacts")
  Card findCardById(int id);

  Contact getUncachedById(int id);
}
