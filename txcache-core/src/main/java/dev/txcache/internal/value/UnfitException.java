package dev.txcache.internal.value;

import java.lang.reflect.Field;

/** An argument or a result cannot be cached. The message names the type and the field. */
public final class UnfitException extends Exception {
  private final String problem;
  private final String field;

  public UnfitException(String problem) {
    this(problem, "");
  }

  private UnfitException(String problem, String field) {
    super((field.isEmpty() ? "it " : "field " + field + " ") + problem, null, false, false);
    this.problem = problem;
    this.field = field;
  }

  static UnfitException ofType(Class<?> type, String why) {
    return new UnfitException("holds a " + type.getName() + ", which " + why);
  }

  /** Returns an exception that names the field, unless this names an inner one: the one to fix. */
  UnfitException inField(Field where) {
    return field.isEmpty()
        ? new UnfitException(
            problem, where.getDeclaringClass().getSimpleName() + "." + where.getName())
        : this;
  }
}
