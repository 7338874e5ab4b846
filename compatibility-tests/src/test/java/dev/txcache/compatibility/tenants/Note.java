package dev.txcache.compatibility.tenants;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;

@Entity
class Note {
  @Id Integer id;
  @org.hibernate.annotations.TenantId String tenant;
}
