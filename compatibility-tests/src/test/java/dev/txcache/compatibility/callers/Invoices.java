package dev.txcache.compatibility.callers;

import org.springframework.beans.factory.annotation.Value;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Query;

interface Invoices extends JpaRepository<Invoice, Integer> {
  interface View {
    @Value("#{@viewer.get()}")
    String getViewer();
  }

  @Cacheable("invoices")
  View findFirstBy();

  @Cacheable("invoices")
  long countBy();

  long countByOwner(String owner);

  @Cacheable("invoices")
  @Query("SELECT count(i) FROM Invoice i WHERE i.owner = ?#{authentication.name}")
  long countMine();
}
