package dev.txcache.failover.spring;

import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import jakarta.persistence.Version;

@Entity
public class Sale {
  @Id int item;
  int sold;
  String buyer;
  @Version int version;
}
