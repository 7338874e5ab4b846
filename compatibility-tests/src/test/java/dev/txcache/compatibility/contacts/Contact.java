package dev.txcache.compatibility.contacts;

import jakarta.persistence.Entity;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;

@Entity
class Contact {
  @Id Integer id;
  String name;
  String phone;

  @ManyToOne(fetch = FetchType.LAZY)
  Contact manager;

  String getName() {
    return name;
  }

  void setName(String name) {
    this.name = name;
  }
}
