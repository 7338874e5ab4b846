package dev.txcache.internal.log;

import java.util.concurrent.locks.StampedLock;

/**
 * A bounded memory of the feed: for each tag, the pins at which it changed. Thread-safe.
 *
 * <p>The log holds every change of the pins after its floor, through its head. A change at pin p
 * separates p - 1 from p. Forgetting a change, or meeting a gap, raises the floor, and no interval
 * grows across the floor; so the log can lose hits but never a change.
 *
 * <p>Changes lie in a ring, in order of pin, and are named by ever-growing sequence numbers. The
 * changes with one tag and one mask form a lane, linked from newest to oldest. Each hash bucket
 * chains only the newest change of its lanes, again newest first. A probe therefore skips a busy
 * table's changes to other columns in one step, and stops at the first lane that is old enough.
 */
public final class ChangeLog {
  private static final int TAG = 0;
  private static final int MASK = 1;
  private static final int PIN = 2;
  private static final int NEXT_LANE = 3;
  private static final int EARLIER = 4;
  private static final int FIELDS = 5;

  private final StampedLock lock = new StampedLock();
  private int capacity;
  private long[] ring;
  private long[] buckets;

  /** Starts at the capacity, so that the zeros in new arrays name forgotten changes. */
  private long newest;

  private long floor;
  private long lastChangedPin;
  private long lastEverythingPin;
  private volatile long head;
  private volatile long appended;

  /** Makes a log that starts at the given pin. The capacity is a power of two. */
  public ChangeLog(int capacity, long pin) {
    this.floor = pin;
    this.head = pin;
    allocate(capacity);
  }

  private void allocate(int capacity) {
    if (Integer.bitCount(capacity) != 1) {
      throw new IllegalArgumentException("capacity must be a power of two: " + capacity);
    }
    // The feed outlives a lack of memory, so nothing changes until both arrays are there.
    long[] newRing = new long[capacity * FIELDS];
    this.buckets = new long[capacity];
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
      int oldCapacity = capacity;
      long last = newest;
      allocate(wanted);
      for (long change = Math.max(oldCapacity, last - oldCapacity) + 1; change <= last; change++) {
        int at = (int) (change & (oldCapacity - 1)) * FIELDS;
        append(old[at + PIN], old[at + TAG], old[at + MASK]);
      }
    } finally {
      lock.unlockWrite(stamp);
    }
  }

  public long head() {
    return head;
  }

  /** Returns the oldest pin from which an interval can still grow. */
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

  /** Returns how many changes the log has ever taken in. */
  public long appended() {
    return appended;
  }

  /** Takes in what is new in a batch. Batches may overlap and arrive out of order. */
  public void apply(Changes changes) {
    if (changes.through() <= head) {
      return;
    }
    long stamp = lock.writeLock();
    try {
      long known = head;
      long uncounted = newest - appended;
      if (changes.from() > known) {
        floor = changes.from();
      }
      for (int i = 0; i < changes.size(); i++) {
        if (changes.pin(i) > known) {
          append(changes.pin(i), changes.tag(i), changes.mask(i));
        }
      }
      appended = newest - uncounted;
      head = Math.max(known, changes.through());
    } finally {
      lock.unlockWrite(stamp);
    }
  }

  /**
   * Returns the last pin, up to {@code limit}, through which a read that was valid at {@code pin}
   * is known to stay valid. The limit is at most the head.
   */
  public long validThrough(long[] tags, long pin, long limit) {
    long stamp = lock.readLock();
    try {
      if (pin < floor || pin >= limit) {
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
   * Returns whether the log has a change to one of these very tags after the pin. Unlike {@link
   * #validThrough}, it counts neither what it has forgotten nor a change of everything.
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

  /** Returns the first pin from which a read that is valid at {@code pin} is known to be valid. */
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

  /** Returns the tag that changed just after the pin, or {@link Changes#EVERYTHING} if none did. */
  public long culprit(long[] tags, long pin) {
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

  private long firstChangeAfter(long tag, long mask, long pin) {
    long first = Long.MAX_VALUE;
    for (long lane = buckets[bucket(tag)]; isAfter(lane, pin); lane = get(lane, NEXT_LANE)) {
      if (matches(lane, tag, mask)) {
        for (long change = lane; isAfter(change, pin); change = get(change, EARLIER)) {
          first = Math.min(first, get(change, PIN));
        }
      }
    }
    return first;
  }

  private long lastChangeThrough(long tag, long mask, long pin, long atLeast) {
    long last = atLeast;
    for (long lane = buckets[bucket(tag)]; isAfter(lane, last); lane = get(lane, NEXT_LANE)) {
      if (matches(lane, tag, mask)) {
        long change = lane;
        while (isAfter(change, pin)) {
          change = get(change, EARLIER);
        }
        if (isAfter(change, last)) {
          last = get(change, PIN);
        }
      }
    }
    return last;
  }

  private void append(long pin, long tag, long mask) {
    int bucket = bucket(tag);
    long before = 0;
    long lane = buckets[bucket];
    while (isRemembered(lane) && !(get(lane, TAG) == tag && get(lane, MASK) == mask)) {
      before = lane;
      lane = get(lane, NEXT_LANE);
    }
    if (isRemembered(lane)) {
      if (get(lane, PIN) == pin) {
        return;
      }
      if (before == 0) {
        buckets[bucket] = get(lane, NEXT_LANE);
      } else {
        ring[offset(before) + NEXT_LANE] = get(lane, NEXT_LANE);
      }
    }

    int at = offset(++newest);
    floor = Math.max(floor, ring[at + PIN]);
    ring[at + TAG] = tag;
    ring[at + MASK] = mask;
    ring[at + PIN] = pin;
    ring[at + NEXT_LANE] = buckets[bucket];
    ring[at + EARLIER] = lane;
    buckets[bucket] = newest;

    lastChangedPin = pin;
    if (tag == Changes.EVERYTHING) {
      lastEverythingPin = pin;
    }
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
