package dev.txcache.compatibility.tenants;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import org.hibernate.annotations.TenantId;

@Entity
class Note {
  @Id Integer id;
  @TenantId String tenant;
}
