package dev.txcache.failover;

/**
 * What one coordinator has done since it was built. Each call ends in one of the first six.
 *
 * @param committed calls whose own instance won
 * @param replayed calls that returned another instance's result
 * @param failed calls that threw, with nothing committed
 * @param reruns further instances that calls began, after another had been in the way
 * @param settledCommitted abandoned requests that it has committed
 * @param settledRolledBack abandoned requests that it has rolled back
 * @param abandoned requests that the last sweep found abandoned and could not settle
 * @param unreachable sites that the last sweep could not read, and whose requests it cannot count
 */
public record Statistics(
    long committed,
    long replayed,
    long failed,
    long unknown,
    long conflicts,
    long expired,
    long reruns,
    long settledCommitted,
    long settledRolledBack,
    long abandoned,
    long unreachable) {}
