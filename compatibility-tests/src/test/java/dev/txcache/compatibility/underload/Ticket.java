package dev.txcache.compatibility.underload;

import jakarta.persistence.Entity;
import jakarta.persistence.EnumType;
import jakarta.persistence.Enumerated;
import jakarta.persistence.Id;
import java.util.Map;
import java.util.function.Supplier;
import org.hibernate.annotations.Filter;
import org.hibernate.annotations.FilterDef;
import org.hibernate.annotations.JdbcTypeCode;
import org.hibernate.annotations.ParamDef;
import org.hibernate.type.SqlTypes;
import org.springframework.security.core.context.SecurityContextHolder;

/** It has no version, so saving a stale copy would silently undo others' writes. */
@Entity
@FilterDef(
    name = "tenant",
    autoEnabled = true,
    applyToLoadByKey = true,
    parameters = @ParamDef(name = "tenant", type = String.class, resolver = Ticket.Tenant.class))
@Filter(name = "tenant", condition = "tenant = :tenant")
public class Ticket {
  public enum Status {
    OPEN,
    CLOSED
  }

  public static class Tenant implements Supplier<String> {
    @Override
    public String get() {
      return Helpdesk.tenantOf(SecurityContextHolder.getContext().getAuthentication().getName());
    }
  }

  @Id Integer id;
  String tenant;
  String assignee;
  String title;

  @Enumerated(EnumType.STRING)
  @JdbcTypeCode(SqlTypes.NAMED_ENUM)
  Status status;

  @JdbcTypeCode(SqlTypes.JSON)
  Map<String, String> details;

  int phone;
  int replies;
}
