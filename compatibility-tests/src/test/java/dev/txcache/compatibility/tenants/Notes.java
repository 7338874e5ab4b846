package dev.txcache.compatibility.tenants;

import org.springframework.cache.annotation.Cacheable;
import org.springframework.data.jpa.repository.JpaRepository;

interface Notes extends JpaRepository<Note, Integer> {
  @Cacheable("notes")
  long countBy();
}
