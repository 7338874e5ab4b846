package dev.txcache.failover.spring;

import static java.util.Objects.requireNonNull;

import dev.txcache.failover.internal.site.PoolerCheck;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.sql.DataSource;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;

/** The data source bean of each site, by site name. */
record SiteDataSources(Map<String, DataSource> byName) {
  static SiteDataSources find(Map<String, String> beanOfSite, ListableBeanFactory beans) {
    List<String> known =
        List.of(BeanFactoryUtils.beanNamesForTypeIncludingAncestors(beans, DataSource.class));
    if (beanOfSite.isEmpty() && known.size() != 1) {
      // Guessing one would leave the writes to the others outside the request.
      throw new IllegalStateException(
          "mip-failover has found the DataSource beans %s. Name each that requests write to, as in txcache.failover.sites.orders=ordersDataSource."
              .formatted(known));
    }
    Map<String, DataSource> byName = new TreeMap<>();
    (beanOfSite.isEmpty() ? Map.of("main", known.get(0)) : beanOfSite)
        .forEach(
            (site, bean) -> {
              if (!beans.containsBean(bean) || !beans.isTypeMatch(bean, DataSource.class)) {
                throw new IllegalStateException(
                    "txcache.failover.sites.%s must be one of the DataSource beans %s, not '%s'."
                        .formatted(site, known, bean));
              }
              byName.put(site, transactionTarget(beans.getBean(bean, DataSource.class)));
            });
    return new SiteDataSources(byName);
  }

  /** Throws if a site is behind a pooler that cannot work as it is set up. */
  void checkPoolers() {
    byName.forEach(
        (site, source) -> {
          if (PoolerCheck.mixesUpStatements(source)) {
            throw new IllegalStateException(
                "Site '%s' is behind a pooler that mixes up its clients' prepared statements. Add prepareThreshold=0 to its JDBC URL, or set max_prepared_statements in PgBouncer 1.21 or later."
                    .formatted(site));
          }
        });
  }

  /** Returns the data source under which Spring binds a transaction's connection. */
  static DataSource transactionTarget(DataSource source) {
    return source instanceof TransactionAwareDataSourceProxy aware
        ? requireNonNull(aware.getTargetDataSource())
        : source;
  }
}
