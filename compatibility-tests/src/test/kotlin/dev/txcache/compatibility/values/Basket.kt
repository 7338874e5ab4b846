package dev.txcache.compatibility.values

data class Basket(val owner: String, var note: String?, val items: MutableList<String>, val tags: Set<String>) {
  constructor(owner: String) : this(owner, null, mutableListOf("pen"), emptySet())
}
