package dev.txcache.compatibility.underload;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** The cached projections, none of which names a tenant or a user. */
@Service
class Desk {
  private final Tickets tickets;
  private final AtomicLong loads = new AtomicLong();

  Desk(Tickets tickets) {
    this.tickets = tickets;
  }

  @Cacheable("summaries")
  public Optional<Tickets.Summary> summary(int id) {
    loads.incrementAndGet();
    return tickets.findSummaryById(id);
  }

  @Cacheable("queues")
  public List<String> queue(Ticket.Status status) {
    loads.incrementAndGet();
    return tickets.titles(status);
  }

  @Cacheable("mine")
  public List<String> mine() {
    loads.incrementAndGet();
    return tickets.myTitles();
  }

  /** Only dirty checking saves this. */
  @Transactional
  public void reply(Ticket ticket) {
    ticket.replies++;
  }

  /** Returns how often a projection's body has run. */
  public long loads() {
    return loads.get();
  }
}
