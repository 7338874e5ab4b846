package dev.txcache.compatibility.contacts;

import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
class Directory {
  record Team(List<Contact> members) {}

  static final AtomicInteger RUNS = new AtomicInteger();

  private final Contacts contacts;

  Directory(Contacts contacts) {
    this.contacts = contacts;
  }

  @Transactional
  public void rename(Contact contact, String name) {
    contact.setName(name);
  }

  @Transactional(readOnly = true)
  public String phones() {
    return contacts.findCardById(2).phone() + contacts.findCardById(3).phone();
  }

  @Cacheable("directory")
  public Team team(int id) {
    RUNS.incrementAndGet();
    return new Team(List.of(contacts.getUncachedById(id)));
  }

  /** Its type does not show whether it holds an entity. */
  @Cacheable("directory")
  public Map<String, Object> model(int id, boolean withEntity) {
    Contact contact = contacts.getUncachedById(id);
    return Map.of("contact", withEntity ? List.of(contact) : contact.name);
  }

  @Cacheable("directory")
  public String managersName(int id) {
    return contacts.findById(id).orElseThrow().manager.getName();
  }

  @Cacheable("directory")
  public Contact afterAHit(int id) {
    contacts.findCardById(3);
    return contacts.getUncachedById(id);
  }

  @Cacheable("directory")
  public Object hiddenAfterAHit(boolean withEntity) {
    contacts.findCardById(3);
    Contact contact = contacts.getUncachedById(1);
    return withEntity ? contact : contact.name + contact.phone;
  }
}
