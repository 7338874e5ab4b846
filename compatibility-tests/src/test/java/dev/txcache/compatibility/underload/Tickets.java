package dev.txcache.compatibility.underload;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.Query;

interface Tickets extends JpaRepository<Ticket, Integer> {
  record Summary(String title, Ticket.Status status, Map<String, String> details, int replies) {}

  @Override
  @Cacheable("tickets")
  Optional<Ticket> findById(Integer id);

  Optional<Summary> findSummaryById(Integer id);

  @Query("select t.title from Ticket t where t.status = ?1 order by t.id")
  List<String> titles(Ticket.Status status);

  @Query("select t.title from Ticket t where t.assignee = ?#{authentication.name} order by t.id")
  List<String> myTitles();

  @Query("select t.replies from Ticket t where t.id = ?1")
  int replies(int id);
}
