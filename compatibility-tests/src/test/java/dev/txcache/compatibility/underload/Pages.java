package dev.txcache.compatibility.underload;

import java.util.concurrent.atomic.AtomicLong;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Pages {
  private final Desk desk;
  private final Tickets tickets;
  private final AtomicLong calls = new AtomicLong();

  Pages(Desk desk, Tickets tickets) {
    this.desk = desk;
    this.tickets = tickets;
  }

  @GetMapping("/tickets/{id}")
  public String summary(@PathVariable int id) {
    calls.incrementAndGet();
    return desk.summary(id)
        .map(found -> found.title() + " " + found.status() + " " + found.details())
        .orElse("none");
  }

  @GetMapping("/queue")
  public String queue() {
    calls.incrementAndGet();
    return desk.queue(Ticket.Status.OPEN).toString();
  }

  @GetMapping("/mine")
  public String mine() {
    calls.incrementAndGet();
    return desk.mine().toString();
  }

  /** Returns how far a cached count is from the same by SQL, which one snapshot makes zero. */
  @GetMapping("/tickets/{id}/difference")
  @Transactional(readOnly = true)
  public int difference(@PathVariable int id) {
    calls.incrementAndGet();
    return desk.summary(id).orElseThrow().replies() - tickets.replies(id);
  }

  @GetMapping("/tickets/{id}/phone")
  public int phone(@PathVariable int id) {
    return tickets.findById(id).orElseThrow().phone;
  }

  @PostMapping("/tickets/{id}/reply-by-save")
  public void replyBySave(@PathVariable int id) {
    Ticket ticket = tickets.findById(id).orElseThrow();
    ticket.replies++;
    tickets.save(ticket);
  }

  @PostMapping("/tickets/{id}/reply-by-dirty-checking")
  public void replyByDirtyChecking(@PathVariable int id) {
    desk.reply(tickets.findById(id).orElseThrow());
  }

  @GetMapping("/calls")
  public long calls() {
    return calls.get();
  }

  @GetMapping("/loads")
  public long loads() {
    return desk.loads();
  }
}
