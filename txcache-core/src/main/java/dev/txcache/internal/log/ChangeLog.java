package dev.txcache.internal.log;

import java.util.concurrent.locks.StampedLock;

/**
 * A bounded record of the feed: for each tag, the pins at which it changed. Thread-safe: updates
 * take the write lock, and queries the read lock.
 *
 * <p>The log holds every change at pins after its <em>floor</em>, up to and including its
 * <em>head</em>. A change at pin p means that a read at p - 1 may differ from one at p. Overwriting
 * an old change, or a gap in the feed, raises the floor. An interval is extended across the floor
 * only if no change of its tags' {@linkplain Tags#groupOf groups} has been forgotten since, so a
 * burst of writes to one table costs no other its entries. Forgetting never hides a change.
 *
 * <p>Where pins are sparse, a change is only known to lie in a <em>step</em> between two of this
 * process's pins. No interval is extended into that step, from either side or from within.
 *
 * <p>Changes are stored in a ring in pin order, and identified by increasing sequence numbers.
 * Those with the same tag and mask form a <em>chain</em>, linked from newest to oldest. A hash
 * bucket links only the newest change of each of its chains, again newest first. So a query skips a
 * busy table's changes to other columns in one step, and stops at the first chain that is too old.
 */
public final class ChangeLog {
  private static final int TAG = 0;
  private static final int MASK = 1;
  private static final int PIN = 2;
  private static final int NEXT_CHAIN = 3;
  private static final int EARLIER = 4;
  private static final int FIELDS = 5;

  /**
   * A range's tag can come with any of countless masks. A change that finds no chain of its own
   * among this many starts another, and queries follow both.
   */
  private static final int MAX_CHAINS_SEARCHED = 96;

  private static final int GROUPS = 1 << 11;

  private final StampedLock lock = new StampedLock();
  private int capacity;
  private long[] ring;
  private long[] buckets;

  /** For each change, how many pins lie inside its step. Empty while none has had any. */
  private long[] insides = new long[0];

  /** The newest sequence number. Starts at the capacity, so that 0 refers to a forgotten change. */
  private long newest;

  private long floor;

  /** The floor of every group: the last pin of a gap, or of a forgotten change to everything. */
  private long commonFloor;

  /** By the hash of a group, the pin of its last forgotten change. */
  private final long[] groupFloors = new long[GROUPS];

  /** Likewise, the pin of its last change. Most tags of a read are of groups that seldom change. */
  private final long[] groupChanges = new long[GROUPS];

  private long lastChangedPin;
  private long lastEverythingPin;
  private volatile long lastEvictionPin;
  private volatile long head;
  private volatile long appended;

  /** Creates an empty log with its floor and head at the pin. The capacity is a power of two. */
  public ChangeLog(int capacity, long pin) {
    this.floor = pin;
    this.commonFloor = pin;
    this.head = pin;
    allocate(capacity);
  }

  private void allocate(int capacity) {
    if (Integer.bitCount(capacity) != 1) {
      throw new IllegalArgumentException("capacity must be a power of two: " + capacity);
    }
    // The feed survives an OutOfMemoryError, so no field changes until both arrays exist.
    long[] newRing = new long[capacity * FIELDS];
    long[] newInsides = new long[insides.length == 0 ? 0 : capacity];
    this.buckets = new long[capacity];
    this.insides = newInsides;
    this.ring = newRing;
    this.capacity = capacity;
    this.newest = capacity;
  }

  /** Changes the capacity, to a power of two, and forgets the oldest changes that do not fit. */
  public void resize(int wanted) {
    if (wanted == capacity) {
      return;
    }
    long stamp = lock.writeLock();
    try {
      long[] old = ring;
      long[] oldInsides = insides;
      int oldCapacity = capacity;
      long last = newest;
      allocate(wanted);
      for (long change = Math.max(oldCapacity, last - oldCapacity) + 1; change <= last; change++) {
        int at = (int) (change & (oldCapacity - 1)) * FIELDS;
        append(
            old[at + PIN],
            oldInsides.length == 0 ? 0 : oldInsides[at / FIELDS],
            old[at + TAG],
            old[at + MASK]);
      }
    } finally {
      lock.unlockWrite(stamp);
    }
  }

  public long head() {
    return head;
  }

  /** Returns the oldest pin from which every validity interval can still be extended. */
  public long floor() {
    long stamp = lock.readLock();
    try {
      return floor;
    } finally {
      lock.unlockRead(stamp);
    }
  }

  public int capacity() {
    return capacity;
  }

  /** Returns how many changes have been appended since the log was created. */
  public long appended() {
    return appended;
  }

  /** Appends the batch's changes after the head. Batches may overlap or arrive out of order. */
  public void apply(Changes changes) {
    if (changes.through() <= head) {
      return;
    }
    long stamp = lock.writeLock();
    try {
      long oldHead = head;
      long sequenceOffset = newest - appended;
      if (changes.from() > oldHead) {
        floor = changes.from();
        commonFloor = floor;
      }
      for (int i = 0; i < changes.size(); i++) {
        if (changes.pin(i) > oldHead) {
          append(
              changes.pin(i),
              changes.pin(i) - changes.pinBefore(i) - 1,
              changes.tag(i),
              changes.mask(i));
        }
      }
      appended = newest - sequenceOffset;
      head = Math.max(oldHead, changes.through());
    } finally {
      lock.unlockWrite(stamp);
    }
  }

  /**
   * Returns the last pin, at most {@code limit}, through which a read of these tags that was valid
   * at {@code pin} is known to stay valid. The limit must not exceed the head.
   */
  public long validThrough(long[] tags, long pin, long limit) {
    long stamp = lock.readLock();
    try {
      if (pin >= limit || (pin < floor && mayHaveForgotten(tags, pin))) {
        return pin;
      }
      if (lastChangedPin <= pin) {
        return limit;
      }
      long first = limit + 1;
      if (lastEverythingPin > pin) {
        first = Math.min(first, firstChangeAfter(Changes.EVERYTHING, -1L, pin));
      }
      for (int i = 0; i < tags.length; i += 2) {
        first = Math.min(first, firstChangeAfter(tags[i], tags[i + 1], pin));
      }
      return first - 1;
    } finally {
      lock.unlockRead(stamp);
    }
  }

  /**
   * Returns whether any cache or key has been evicted after the pin, as far as the log has seen.
   */
  public boolean hasEvictionAfter(long pin) {
    return lastEvictionPin > pin;
  }

  /**
   * Returns whether the log holds a change to one of these tags after the pin. Unlike {@link
   * #validThrough}, it ignores forgotten changes and {@link Changes#EVERYTHING}.
   */
  public boolean hasChanged(long[] tags, long pin) {
    long stamp = lock.readLock();
    try {
      for (int i = 0; i < tags.length; i += 2) {
        if (firstChangeAfter(tags[i], tags[i + 1], pin) != Long.MAX_VALUE) {
          return true;
        }
      }
      return false;
    } finally {
      lock.unlockRead(stamp);
    }
  }

  /**
   * Returns the earliest pin since which a read valid at {@code pin} is known to be valid. If that
   * is inside a step, which this process cannot enter, it returns the step's end instead.
   */
  public long validFrom(long[] tags, long pin) {
    long stamp = lock.readLock();
    try {
      if (pin <= floor || pin > head) {
        return pin;
      }
      long last = lastChangeThrough(Changes.EVERYTHING, -1L, pin, floor);
      for (int i = 0; i < tags.length; i += 2) {
        last = lastChangeThrough(tags[i], tags[i + 1], pin, last);
      }
      return last;
    } finally {
      lock.unlockRead(stamp);
    }
  }

  /** Returns a given tag that changed at {@code pin + 1}, or else {@link Changes#EVERYTHING}. */
  public long tagChangedAfter(long[] tags, long pin) {
    long stamp = lock.readLock();
    try {
      for (int i = 0; i < tags.length; i += 2) {
        if (firstChangeAfter(tags[i], tags[i + 1], pin) == pin + 1) {
          return tags[i];
        }
      }
      return Changes.EVERYTHING;
    } finally {
      lock.unlockRead(stamp);
    }
  }

  private boolean mayHaveForgotten(long[] tags, long pin) {
    if (pin < commonFloor) {
      return true;
    }
    for (int i = 0; i < tags.length; i += 2) {
      if (pin < groupFloors[groupSlot(tags[i])]) {
        return true;
      }
    }
    return false;
  }

  private void forget(long pin, long tag) {
    if (tag == Changes.EVERYTHING) {
      commonFloor = Math.max(commonFloor, pin);
    } else {
      groupFloors[groupSlot(tag)] = pin;
    }
    floor = Math.max(floor, pin);
  }

  private static int groupSlot(long tag) {
    return Tags.spread(Tags.groupOf(tag)) & (GROUPS - 1);
  }

  /**
   * Returns the newest chain in the tag's bucket, or none if its group is unchanged since the pin.
   */
  private long chainsOf(long tag, long pin) {
    return groupChanges[groupSlot(tag)] > pin ? buckets[bucket(tag)] : 0;
  }

  private long firstChangeAfter(long tag, long mask, long pin) {
    long first = Long.MAX_VALUE;
    for (long chain = chainsOf(tag, pin); isAfter(chain, pin); chain = get(chain, NEXT_CHAIN)) {
      if (matches(chain, tag, mask)) {
        for (long change = chain; isAfter(change, pin); change = get(change, EARLIER)) {
          first = Math.min(first, Math.max(pin, pinBefore(change)) + 1);
        }
      }
    }
    return first;
  }

  private long lastChangeThrough(long tag, long mask, long pin, long atLeast) {
    long last = atLeast;
    for (long chain = chainsOf(tag, last); isAfter(chain, last); chain = get(chain, NEXT_CHAIN)) {
      if (matches(chain, tag, mask)) {
        long change = chain;
        while (isRemembered(change) && pinBefore(change) >= pin) {
          change = get(change, EARLIER);
        }
        if (isAfter(change, last)) {
          last = get(change, PIN);
        }
      }
    }
    return last;
  }

  private void append(long pin, long inside, long tag, long mask) {
    if (inside > 0 && insides.length == 0) {
      insides = new long[capacity];
    }
    int bucket = bucket(tag);
    long previous = 0;
    long chain = buckets[bucket];
    int searched = 0;
    while (isRemembered(chain) && !(get(chain, TAG) == tag && get(chain, MASK) == mask)) {
      previous = chain;
      chain = ++searched < MAX_CHAINS_SEARCHED ? get(chain, NEXT_CHAIN) : 0;
    }
    if (isRemembered(chain)) {
      if (get(chain, PIN) == pin) {
        return;
      }
      if (previous == 0) {
        buckets[bucket] = get(chain, NEXT_CHAIN);
      } else {
        ring[offset(previous) + NEXT_CHAIN] = get(chain, NEXT_CHAIN);
      }
    }

    int at = offset(++newest);
    if (ring[at + PIN] != 0) {
      forget(ring[at + PIN], ring[at + TAG]);
    }
    ring[at + TAG] = tag;
    ring[at + MASK] = mask;
    ring[at + PIN] = pin;
    if (insides.length > 0) {
      insides[at / FIELDS] = inside;
    }
    ring[at + NEXT_CHAIN] = buckets[bucket];
    ring[at + EARLIER] = chain;
    buckets[bucket] = newest;

    lastChangedPin = pin;
    groupChanges[groupSlot(tag)] = pin;
    if (tag == Changes.EVERYTHING) {
      lastEverythingPin = pin;
    } else if (Tags.isOfCache(tag)) {
      // A resize appends old changes again, and this is read without the lock.
      lastEvictionPin = Math.max(lastEvictionPin, pin);
    }
  }

  private long pinBefore(long change) {
    return get(change, PIN) - 1 - (insides.length == 0 ? 0 : insides[offset(change) / FIELDS]);
  }

  private boolean matches(long change, long tag, long mask) {
    return get(change, TAG) == tag && (get(change, MASK) & mask) != 0;
  }

  private boolean isAfter(long change, long pin) {
    return isRemembered(change) && get(change, PIN) > pin;
  }

  private boolean isRemembered(long change) {
    return change > newest - capacity;
  }

  private long get(long change, int field) {
    return ring[offset(change) + field];
  }

  private int offset(long change) {
    return (int) (change & (capacity - 1)) * FIELDS;
  }

  private int bucket(long tag) {
    return Tags.spread(tag) & (capacity - 1);
  }
}
