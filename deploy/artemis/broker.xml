<?xml version="1.0" encoding="UTF-8"?>
<configuration xmlns="urn:activemq">
  <core xmlns="urn:activemq:core">
    <name>flashsale</name>

    <persistence-enabled>true</persistence-enabled>
    <journal-directory>data/journal</journal-directory>
    <bindings-directory>data/bindings</bindings-directory>
    <paging-directory>data/paging</paging-directory>
    <large-messages-directory>data/large-messages</large-messages-directory>

    <!-- A receipt means that the frame is on disk. -->
    <journal-type>NIO</journal-type>
    <journal-datasync>true</journal-datasync>
    <journal-sync-transactional>true</journal-sync-transactional>
    <journal-sync-non-transactional>true</journal-sync-non-transactional>
    <!-- Workers batch their own commands, so a timer here would only add delay. -->
    <journal-buffer-timeout>0</journal-buffer-timeout>
    <journal-pool-files>10</journal-pool-files>

    <!-- The default, 90% of the disk, stops the broker on a laptop with 20 GB to spare. -->
    <min-disk-free>${MIN_DISK_FREE:200MB}</min-disk-free>
    <!-- Each address has a limit of its own, so that one cannot starve the other. -->
    <global-max-size>-1</global-max-size>
    <connection-ttl-check-interval>1000</connection-ttl-check-interval>

    <acceptors>
      <acceptor name="stomp">tcp://${STOMP_HOST:127.0.0.1}:${STOMP_PORT:61613}?protocols=STOMP;stompMinLargeMessageSize=-1;${STOMP_OPTIONS:tcpNoDelay=true}</acceptor>
      <!-- In a pair, start puts pair-acceptor.xml here. -->
    </acceptors>
    <!-- In a pair, start puts pair.xml here. -->

    <security-settings>
      <security-setting match="#">
        <permission type="send" roles="amq"/>
        <permission type="consume" roles="amq"/>
        <permission type="createNonDurableQueue" roles="amq"/>
        <permission type="deleteNonDurableQueue" roles="amq"/>
      </security-setting>
    </security-settings>

    <address-settings>
      <address-setting match="#">
        <!-- With auto-create, a frame for a misspelt address is discarded and still receipted. -->
        <auto-create-addresses>false</auto-create-addresses>
        <auto-create-queues>false</auto-create-queues>
        <auto-delete-addresses>false</auto-delete-addresses>
        <auto-delete-queues>false</auto-delete-queues>
      </address-setting>
      <address-setting match="flashsale.commands">
        <!-- Every crash of a sequencer counts as a delivery, so any limit would lose orders. -->
        <max-delivery-attempts>-1</max-delivery-attempts>
        <redelivery-delay>0</redelivery-delay>
        <!-- FAIL tells the sender. DROP receipts what it loses, and BLOCK does not block STOMP. -->
        <address-full-policy>FAIL</address-full-policy>
        <max-size-bytes>${COMMANDS_MAX_BYTES:400MB}</max-size-bytes>
      </address-setting>
      <address-setting match="flashsale.results">
        <!-- Results are numbered: a worker that misses some reads them from the database. -->
        <address-full-policy>DROP</address-full-policy>
        <max-size-bytes>64MB</max-size-bytes>
      </address-setting>
    </address-settings>

    <addresses>
      <address name="flashsale.commands">
        <anycast>
          <!-- A new leader waits until the old one's frames are back, which keeps their order. -->
          <queue name="flashsale.commands" max-consumers="1"/>
        </anycast>
      </address>
      <address name="flashsale.results">
        <multicast/>
      </address>
      <!-- Has no queue. Clients send here to learn from the receipt that the broker is alive. -->
      <address name="flashsale.probes">
        <multicast/>
      </address>
    </addresses>
  </core>
</configuration>
